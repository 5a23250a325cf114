/** An episode's states in words, for every page that shows one. */

import { t } from "../core/language";
import type { Schema } from "../core/schema";

export const episodeName = (number: number) => t("Episode {number}", { number });
export const episodeCount = (count: number) =>
  t.plural("{count} episode", "{count} episodes", count);

export const episodeStates = (): Record<Schema<"EpisodeState">, string> => ({
  ready: t("Ready"),
  uploaded: t("Uploaded"),
  archived: t("Archived"),
  discarded: t("Discarded"),
});

export const verdictNames = (): Record<Schema<"VerdictFilter">, string> => ({
  none: t("Not reviewed"),
  pass: t("Passed"),
  fail: t("Failed review"),
});

export const discardReasons = (): Record<Schema<"DiscardReason">, string> => ({
  headset_lost: t("The headset disconnected"),
  poses_silent: t("Poses stopped arriving"),
  headset_video_silent: t("The headset's video stopped"),
  tracker_lost: t("A tracker disconnected"),
  gripper_lost: t("A gripper disconnected"),
  recentred: t("The headset recentred"),
  disk_failed: t("The disk could not be written"),
  daemon_stopped: t("The daemon was stopped"),
  daemon_killed: t("The daemon was killed"),
  power_lost: t("Power was lost"),
  file_cut: t("The file was cut short"),
  lease_expired: t("The recording script went silent"),
  vectors_lost: t("Its script could not deliver all the robot data"),
  stopped_by_hand: t("Stopped before its script could judge it"),
});
