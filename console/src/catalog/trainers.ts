/** Trainers and formats in words. What each trainer takes is the daemon's to say. */

import { listAll } from "../core/api";
import { t } from "../core/language";
import { nameIn } from "../core/names";
import { type Resource, useResource } from "../core/resource";
import type { Schema } from "../core/schema";

export type Trainer = Schema<"Trainer">;
export type Offer = Schema<"TrainerOffer">;

type Words = { name: string; gives: string; run: string };

export const trainerWords = (): Record<Trainer, Words> => ({
  lerobot: {
    name: "lerobot",
    gives: t("Ready to train ACT, Diffusion, SmolVLA or pi0."),
    run: t("Run this where lerobot is installed:"),
  },
  umi: {
    name: "Stanford UMI",
    gives: t("One Zarr file, with its task configuration."),
    run: t("Run this in UMI's repository:"),
  },
  groot: {
    name: "GR00T",
    gives: t("LeRobot v2.1, with GR00T's modality files."),
    run: t("Run this in Isaac-GR00T's repository:"),
  },
});

const formatNames = (): Record<Schema<"ExportFormat"> | "raw", string> => ({
  "lerobot-v3": "LeRobot v3.0",
  "lerobot-v2.1": "LeRobot v2.1",
  mcap: "MCAP",
  "umi-zarr": "Zarr",
  raw: t("Raw file"),
});

export const datasetFor = (trainer: Trainer) =>
  t("Dataset for {trainer}", { trainer: trainerWords()[trainer].name });

export const inJointsOf = (arm: string) => t("In the joints of {arm}", { arm });

/** Of a dataset, or of a remote copy, which may also be raw, a trainer's or in an arm's joints. */
export function formatName(format: string): string {
  const [, usual, arm] = format.match(/^((?:for|lerobot)-[^-]+|mcap)-(.+)-joints$/) ?? [];
  if (usual && arm) return `${formatName(usual)} · ${inJointsOf(arm)}`;
  const trainers = Object.keys(trainerWords()) as Trainer[];
  const trainer = trainers.find((each) => format === `for-${each}`);
  return trainer ? datasetFor(trainer) : (nameIn(formatNames(), format) ?? format);
}

/** What a dataset of a robot's takes, or of hand-held grippers', can be made for. */
export function useOffers(ofRobot: boolean): Resource<Offer[]> {
  const all = useResource(() => listAll<Offer>("/trainers"), []);
  return { ...all, value: all.value?.filter((offer) => offer.takes_robots || !ofRobot) };
}
