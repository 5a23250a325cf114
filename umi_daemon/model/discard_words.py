"""Why a take was discarded, and what to do, in people's words."""

from dataclasses import replace

from umi_daemon.model.episode import Discard, DiscardReason
from umi_daemon.model.slots import EYE_SLOTS, TRACKERS, Side
from umi_daemon.model.text import Advice, Text

# What is spoken follows a fixed prompt, such as "Gripper lost. Check its cable."
DISCARDS = {
    DiscardReason.HEADSET_LOST: Advice(
        Text("The headset disconnected."),
        Text("Connect it again from its app, and record the take again."),
        Text("Reconnect from its app."),
    ),
    DiscardReason.POSES_SILENT: Advice(
        Text("The headset's pose did not update for 3 seconds."),
        Text("Wake the headset, bring its app to the front, and record the take again."),
        Text("Wake the headset and check its app."),
    ),
    DiscardReason.HEADSET_VIDEO_SILENT: Advice(
        Text("The headset's video did not update for 3 seconds."),
        Text("Turn on the video in its app, and record the take again."),
        Text("Turn on the video in the headset's app."),
    ),
    DiscardReason.TRACKER_LOST: Advice(
        Text("A tracker disconnected."),
        Text("Turn it on or charge it, and record the take again."),
        Text("Then record again."),
    ),
    DiscardReason.GRIPPER_LOST: Advice(
        Text("A gripper disconnected."),
        Text("Check its cable, and record the take again."),
        Text("Then record again."),
    ),
    DiscardReason.RECENTRED: Advice(
        Text("The headset recentred, so the take's frame is gone."),
        Text("Keep off the controllers' recentre button, and record the take again."),
        Text("The headset recentred. Record again."),
    ),
    DiscardReason.DISK_FAILED: Advice(
        Text("The disk could not be written."),
        Text("Check that it is plugged in and not full, or call an administrator."),
        Text("The disk failed. Have it checked."),
    ),
    DiscardReason.DAEMON_STOPPED: Advice(
        Text("The backpack's software was stopped."),
        Text("Rescue the take if it was complete, or record it again."),
        Text("The backpack was stopped. Record again."),
    ),
    DiscardReason.DAEMON_KILLED: Advice(
        Text("The backpack's disk was unplugged, or its software crashed or was killed."),
        Text("Rescue the take if it was complete, or record it again."),
        Text("The backpack restarted. Record again."),
    ),
    DiscardReason.POWER_LOST: Advice(
        Text("The backpack lost power or restarted."),
        Text("Check its battery. Rescue the take if it was complete, or record it again."),
        Text("Check the battery, and record again."),
    ),
    DiscardReason.FILE_CUT: Advice(
        Text("The file was cut short."),
        Text("Rescue the take if it was complete, or record it again."),
        Text("The file was cut short. Record again."),
    ),
    DiscardReason.LEASE_EXPIRED: Advice(
        Text("The script that started the take stopped answering."),
        Text("Check the script and its network, and run it again."),
        Text("Check the script, and run it again."),
    ),
    DiscardReason.STOPPED_BY_HAND: Advice(
        Text("The take was stopped before its script could judge it."),
        Text("Rescue the take if it was good, or run the script again."),
        Text("Run the script again."),
    ),
    DiscardReason.VECTORS_LOST: Advice(
        Text("The script could not deliver all the robot's data."),
        Text("Check the script and its network, and run it again."),
        Text("Check the script, and run it again."),
    ),
}

# For a discard whose detail names one of a pair: its streams, its trouble, and what is spoken.
_PAIRS = {
    DiscardReason.GRIPPER_LOST: (
        {side: f"{side}_gripper" for side in Side},
        Text("The {side} gripper disconnected."),
        Text("It is the {side} gripper."),
    ),
    DiscardReason.TRACKER_LOST: (
        {side: str(tracker) for side, tracker in TRACKERS.items()},
        Text("The {side} tracker disconnected."),
        Text("It is the {side} tracker."),
    ),
    DiscardReason.HEADSET_VIDEO_SILENT: (
        EYE_SLOTS,
        Text("The headset's {side} eye sent no video for 3 seconds."),
        DISCARDS[DiscardReason.HEADSET_VIDEO_SILENT].spoken,
    ),
}
DISCARDS_BY_STREAM = {
    (reason, streams[side]): replace(DISCARDS[reason], trouble=trouble, spoken=spoken).format(
        side=side.text
    )
    for reason, (streams, trouble, spoken) in _PAIRS.items()
    for side in Side
}


def discard_words(discard: Discard) -> Advice:
    stream = discard.detail.partition(";")[0]  # a repair may have added a note
    return DISCARDS_BY_STREAM.get((discard.reason, stream), DISCARDS[discard.reason])
