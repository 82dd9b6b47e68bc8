from edgebench.cli.main import main

main(prog_name="edgebench")
