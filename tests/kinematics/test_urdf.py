"""Reading a URDF, with Pinocchio as the judge of what was read."""

import numpy as np
import pytest

from tests.support.arms import ON_A_RAIL, ONE_ARM, joint, misses, retrace, six_joints, urdf
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.kinematics.urdf_xml import MAX_PARTS, decoded, outline_of
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.errors import InvalidInputError

ELBOW_LIMIT = '<limit effort="10" velocity="3.2" lower="-2.7" upper="2.7"/>'
XACRO = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'


def read(text, **options):
    return robot_of(ArmOptions(robot=text, **options))


def changed(old, new):
    assert old in ONE_ARM
    return ONE_ARM.replace(old, new)


def added(xml):
    return changed("</robot>", f"{xml}</robot>")


def assert_moves_as_pinocchio_says(text, robot):
    for arm in robot.arms.values():
        chain = Chain(arm)
        joints = chain.scattered(5)
        judged = retrace(text, arm.tip, chain.names, joints, tool=arm.tool)
        assert max(misses(judged, chain.tcp(joints))) < 1e-3


@pytest.mark.parametrize("seed", range(25))
def test_any_chain_moves_as_pinocchio_says(seed):
    random, joints = np.random.default_rng(seed), []
    kinds = random.choice(["revolute", "continuous", "prismatic", "fixed"], 11)
    for n, kind in enumerate(random.permutation(["revolute", *kinds])):
        values = {"xyz": random.normal(0, 0.2, 3), "rpy": random.uniform(-7, 7, 3)}
        values["axis"] = random.normal(0, 2, 3)  # not of unit length
        given = {
            k: " ".join(map(str, v)) if random.random() < 0.7 else None for k, v in values.items()
        }
        joints.append(joint(f"j{n}", f"l{n}", f"l{n + 1}", kind, **given))
    text = urdf("random", *(joints[n] for n in random.permutation(len(joints))))
    robot = read(text, tip=["l12"])
    assert_moves_as_pinocchio_says(text, robot)
    assert read(outline_of(text).as_urdf(), tip=["l12"]) == robot


@pytest.mark.samples
@pytest.mark.parametrize(
    ("file", "tips"),
    [
        ("ur5e", ["tool0", "flange", "grasp_link"]),
        ("panda", ["panda_link8", "panda_hand", "ee_link", "right_gripper"]),
        ("piper", ["link6", "gripper_base"]),
        ("yam_bimanual", ["left_gripper", "left_tcp"]),
    ],
)
def test_real_files_move_as_pinocchio_says(samples, file, tips):
    text = (samples / f"urdf/{file}.urdf").read_text()
    assert read(text).arms["left"].tip == tips[0]
    for tip in tips:
        assert_moves_as_pinocchio_says(text, read(text, tip=[tip]))


def test_limits_and_speeds_are_the_files():
    rail, _, _, elbow, *_, roll = read(ON_A_RAIL).arms["left"].joints
    assert (rail.slides, rail.axis, rail.limits, rail.speed) == (True, (1, 0, 0), (-0.5, 0.5), 0.8)
    assert (elbow.slides, elbow.limits, elbow.speed) == (False, (-2.7, 2.7), 3.2)
    assert roll.limits is None


@pytest.mark.parametrize(
    ("limit", "limits", "speed", "code"),
    [
        ('upper="2" velocity="3.2"', (0, 2), 3.2, None),
        ('velocity="3.2"', (0, 0), 3.2, "joints_held"),
        ('lower="-2" upper="2"', (-2, 2), 1, "speeds_assumed"),
        ('lower="-2" upper="2" velocity="0"', (-2, 2), 1, "speeds_assumed"),
        ('lower="-2" upper="2" velocity="inf"', (-2, 2), 1, "speeds_assumed"),
        ('lower="-1e16" upper="1e16" velocity="100"', (-1e16, 1e16), 100, "speeds_doubtful"),
    ],
)
def test_what_a_limit_lacks_has_a_default(limit, limits, speed, code):
    robot = read(changed(ELBOW_LIMIT, f"<limit {limit}/>"), tip=["flange"])
    elbow = robot.arms["left"].joints[2]
    assert (elbow.limits, elbow.speed) == (limits, speed)
    assert [notice.code for notice in robot.notices] == [code] * bool(code)


def test_speeds_that_are_all_1_are_doubted_until_others_are_given():
    text = changed('velocity="3.2"', 'velocity="1"')
    [notice] = read(text, tip=["flange"]).notices
    assert "1 rad/s looks like a placeholder" in notice.message
    assert read(text, tip=["flange"], joint_speeds=[2]).notices == []


HARMLESS = {
    "a transmission": added('<transmission name="t"><joint name="pan"/></transmission>'),
    "ros2_control": added('<ros2_control name="c"><joint name="pan"><a/></joint></ros2_control>'),
    "a loop for Gazebo": added(f"<gazebo>{joint('j', 'flange', 'link1')[2]}</gazebo>"),
    "an undeclared prefix": added('<drake:joint name="ball"/><gazebo><sensor:camera/></gazebo>'),
    "a default namespace": changed("<robot ", '<robot xmlns="http://www.ros.org" '),
    "xacro's namespace": changed("<robot ", f"<robot {XACRO} "),
    "xacro in a comment": added('<!-- <xacro:include filename="$(find arm)/a.xacro"/> -->'),
    "a mesh": changed(
        '<link name="hand"/>',
        '<link name="hand"><visual><origin xyz="9 9 9"/><geometry>'
        '<mesh filename="package://arm/$(arg kind).stl"/></geometry></visual></link>',
    ),
    "a licence first": f"\ufeff\n<!-- ---- Licence ---- -->\n{ONE_ARM}",
    "a bare DOCTYPE": changed("<robot", "<!DOCTYPE robot>\n<robot"),
    "an empty DOCTYPE": changed("<robot", "<!DOCTYPE robot [\n]>\n<robot"),
    "an outside DTD": changed("<robot", '<!DOCTYPE robot SYSTEM "urdf.dtd"><robot'),
    "Windows' line ends": changed("\n", "\r\n"),
    "loose numbers": changed('"0 0 0.42"', '" 0.\t+0\n4.2E-01 "'),
    "an undeclared root": changed('<link name="base"/>', ""),
    "a broken finger": changed('upper="0.04"', 'upper="nan"'),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_does_not_move_the_arm_is_ignored(name):
    assert read(HARMLESS[name]) == read(ONE_ARM)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"])
def test_a_file_may_have_any_encoding(encoding):
    text = changed('"1.0"?', f'"1.0" encoding="{encoding}"?').replace("one_arm", "机械臂")
    assert read(decoded(text.encode(encoding))).name == "机械臂"


def test_a_byte_of_another_encoding_in_a_comment_does_no_harm():
    assert read(decoded(added("<!-- 90° -->").encode("cp1252"))) == read(ONE_ARM)


def test_odd_names_outlast_stripping():
    text = changed('"pan"', '"&lt;b&gt; &quot;&amp;\'"')
    assert read(outline_of(text).as_urdf()).arms["left"].joints[0].name == "<b> \"&'"


def chain_of(count, kind="revolute"):
    return [joint(f"j{n}", f"l{n}", f"l{n + 1}", kind, xyz="0 0 0.001") for n in range(count)]


def test_the_longest_chain_of_fixed_joints_is_folded():
    fixed = chain_of(MAX_PARTS - 10, "fixed")
    arm = read(urdf("long", *fixed, *six_joints(parent=f"l{len(fixed)}"))).arms["left"]
    assert arm.joints[0].origin[2] == pytest.approx(0.99 + 0.15)


def with_doctype(declaration):
    return changed("<robot", f"<!DOCTYPE robot {declaration}><robot").replace("one_arm", "&a;")


RING = [joint("a", "x", "y"), joint("b", "y", "x"), joint("c", "y", "a_twig")]
REFUSED = {
    "a macro": (f'<robot {XACRO}><xacro:arm prefix=""/></robot>', "xacro arm.urdf.xacro > "),
    "an undeclared macro": (added("<xacro:gripper/>"), "is a xacro file"),
    "a formula": (changed("0 0 0.42", "0 0 ${upper}"), "is a xacro file"),
    "an entity": (with_doctype('[<!ENTITY a "arm">]'), "remove the DOCTYPE"),
    "an outside entity": (with_doctype('[<!ENTITY a SYSTEM "name.txt">]'), "remove the DOCTYPE"),
    "a default": (with_doctype('[<!ATTLIST axis xyz CDATA "0 0 1">]'), "remove the DOCTYPE"),
    "an entity of an outside DTD": (with_doctype('SYSTEM "robot.dtd"'), "undefined entity"),
    "SDF": ('<sdf version="1.7"><model/></sdf>', "This is SDF"),
    "MJCF": ("<mujoco><worldbody/></mujoco>", "This is MJCF"),
    "a web page": ("<html><body/></html>", "begins with <robot>"),
    "broken XML": ("<!--\n\n--><robot>\n<link name='a'></robot>", r"line 4 \(mismatched tag"),
    "an endless comment": ("<robot>" + "<!--" * 100_000, "XML is broken"),
    "deep XML": ("<robot>" + "<a>" * 100_000, "up to 2 MB"),
    "too many links": (urdf("big", *chain_of(MAX_PARTS + 1)), "1000 links"),
    "too many joints": (urdf("snake", *chain_of(17)), "17 joints lead to l17"),
    "an SRDF": ('<robot name="a"><group name="arm"/></robot>', "describes the whole arm"),
    "two ways to a link": (added(joint("j", "link1", "link4")[2]), "loop through the link link4"),
    "a ring": (urdf("ring", *RING), "loop through the link [xy]"),
    "a ring apart": (urdf("ring", *six_joints(), *RING), "loop through the link [xy]"),
    "two roots": (added('<link name="table"/>'), "no joint leads to any of base, table"),
    "a link twice": (added('<link name="hand"/>'), "more than one link or joint named hand"),
    "a joint twice": (changed('"twist"', '"pan"'), "more than one link or joint named pan"),
    "no name": (changed(' name="pan"', ""), "has no name"),
    "a control character": (changed('"pan"', '"pan&#x9b;2J"'), r"“pan\?2J”"),
    "no child": (changed('<child link="link3"/>', ""), "elbow lacks its parent or its child"),
    "floating": (changed('"mount" type="fixed"', '"mount" type="floating"'), "make it fixed"),
    "planar": (changed('"twist" type="revolute"', '"twist" type="planar"'), "type “planar”"),
    "NaN": (changed("0 0 0.42", "0 0 nan"), 'elbow has <origin xyz="0 0 nan">. Write 3 numbers'),
    "a decimal comma": (changed('"2.7"', '"2,7"'), 'upper="2,7">. Write 1 number'),
    "no direction": (changed('"0 1 0"', '"0 0 0"'), "axis of the joint lift points nowhere"),
    "no limit": (changed(ELBOW_LIMIT, ""), "elbow has no <limit>"),
    "swapped limits": (changed('"-2.7"', '"2.8"'), "elbow is above its upper one"),
    "no ranges": (changed('lower="-', 'x="').replace("upper", "y"), "pan, lift, .* cannot move"),
    "millimetres": (changed("0 0 0.42", "0 0 420"), "divide them by 1000"),
    "degrees": (changed('upper="3"', 'upper="170"').replace("2.7", "150"), "in degrees"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_makes_no_arm_gets_advice(name):
    text, advice = REFUSED[name]
    with pytest.raises(InvalidInputError, match=advice):
        read(text)


def test_a_damaged_file_is_read_or_refused_but_never_crashes():
    random, refused = np.random.default_rng(0), 0
    words = ONE_ARM.split('"')
    odd = ["", "1e308 1e308 1e308", "1e308", "fixed", "floating", *words[1::2]]
    for _ in range(100):
        damaged = list(words)
        damaged[2 * random.integers(len(words) // 2) + 1] = random.choice(odd)
        try:
            arm = read('"'.join(damaged)).arms["left"]
        except InvalidInputError:
            refused += 1
        else:
            assert np.isfinite(Chain(arm).tcp(np.zeros(len(arm.joints)))).all()
    assert 10 < refused < 90
