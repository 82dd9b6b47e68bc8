from edgebench_agent.cli.main import main

main(prog_name="edgebench-agent")
