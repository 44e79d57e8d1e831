import pytest

from perception.cli.main import main
from perception.graphs.nodes import graph_nodes
from perception_core.catalogue import find_profile


@pytest.fixture
def own_files(tmp_path):
    for kind in ("cell", "source"):
        (tmp_path / f"{kind}.yaml").write_text(find_profile(kind, "sim").read_text())
    return {kind: str(tmp_path / f"{kind}.yaml") for kind in ("cell", "source")}


def nodes(name, **given):
    return {spec.executable: spec for spec in graph_nodes(name, given)}


def test_the_defaults_are_simulated():
    graph = nodes("pour")
    assert list(graph) == ["simulator", "liquid_monitor", "pour"]
    assert graph["pour"].parameters["robot"] == "sim"
    assert all(spec.parameters["use_sim_time"] for spec in graph.values())


def test_a_real_cell_has_no_simulator_and_runs_on_wall_time(own_files):
    graph = nodes("pour", robot="gen3", camera="realsense", **own_files)
    assert list(graph) == ["liquid_monitor", "pour"]
    assert not any(spec.parameters["use_sim_time"] for spec in graph.values())


def test_a_real_camera_can_be_tried_with_the_simulated_arm():
    simulator = nodes("pour", camera="azure_kinect")["simulator"]
    assert (simulator.parameters["camera"], simulator.parameters["use_sim_time"]) == (False, False)


def test_a_bag_replaces_the_camera_and_a_namespace_gets_its_own_clock(tmp_path):
    graph = nodes("cloth_monitor", bag=str(tmp_path), image_topic="/left", namespace="lab/a", rviz="True")
    assert list(graph) == ["bag_player", "cloth_monitor", "rviz2"]
    assert graph["bag_player"].parameters["image_topic"] == "/left"
    assert graph["cloth_monitor"].parameters["image_topic"] == "bag/image"
    assert all(spec.remappings == {"/clock": "/lab/a/clock"} for spec in graph.values())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["robot:=fr3"], "cannot be guided by the simulated camera"),
        (["robot:=fr3", "camera:=realsense", "bag:=."], "cannot be guided by a bag"),
        (["robot:=fr3", "camera:=realsense", "use_sim_time:=true"], "simulated time"),
        (["robot:=fr3", "camera:=realsense"], "needs its own cell"),
        (["robot:=fr3", "camera:=realsense", f"cell:={find_profile('cell', 'sim')}"], "needs its own cell"),
        (["robot:=ur5"], "fr3, gen3, panda"),
        (["bag:=/no/such/bag"], "does not exist"),
        (["camra:=realsense"], "it takes camera"),
        (["camera=realsense"], "ARGUMENT:=VALUE"),
        (["rviz:=maybe"], "true or false"),
        (["max_fill:=nan"], "a number"),
        (["namespace:=my lab"], "only letters"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(capsys, words, message):
    assert main(["run", "pour", *words]) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert (output.out, output.err.count("\n")) == ("", 1)


def test_open_book_replays_depth_and_refuses_what_it_cannot_use(tmp_path, own_files, capsys):
    graph = nodes("open_book", bag=str(tmp_path))
    assert list(graph) == ["bag_player", "simulator", "task_learner", "task_executor", "arm"]
    assert graph["bag_player"].parameters["rgbd"]
    assert graph["task_learner"].parameters["from_bag"]
    real = nodes("open_book", robot="gen3", camera="realsense", cell=own_files["cell"])
    assert list(real) == ["task_learner", "task_executor", "arm"]
    assert {spec.parameters["robot"] for spec in real.values()} == {"gen3"}
    for word, message in (("object:=lid", "book, door, drawer"), ("image_topic:=/rgb", "in its profile")):
        assert main(["run", "open_book", word]) == 2
        assert message in capsys.readouterr().err
