import pandas

import edgebench
from tests.support.programs import write_plan
from tests.support.runs import TRIVIAL


def test_a_script_runs_a_plan_over_ssh_and_is_asked_nothing(fleet, tmp_path, capfd):
    plan = write_plan(tmp_path, TRIVIAL)
    result = edgebench.run(plan, hosts=["a", "down", "b"], ssh_config=fleet.config(tmp_path))
    table = pandas.DataFrame(result.rows()).set_index("host")
    assert table["status"].to_dict() == {"a": "ok", "down": "unreachable", "b": "ok"}
    assert (result.ok, list(table["seconds"] > 0)) == (False, [True, False, True])
    assert {row["host"] for row in result.telemetry()} == {"a", "b"}

    (unknown,) = edgebench.run(plan, "a", ssh_config=fleet.config(tmp_path, known_hosts="")).rows()
    assert unknown["status"] == "unreachable"
    assert "accept-new" in unknown["reason"]
    assert capfd.readouterr() == ("", "")
