/** What a take's streams, flags and cuts are called. A robot's cameras keep their own names. */

import type { Project } from "../catalog/links";
import { cutTitle } from "../catalog/usage";
import { streamName } from "../core/names";
import { flagTitle } from "../core/reasons";
import type { Schema } from "../core/schema";

export type Words = ReturnType<typeof wordsFor>;

export function wordsFor({ settings: { robot } }: Project) {
  return {
    robot,
    stream: (stream: string) => streamName(stream, robot),
    flag: (flag: Schema<"Flag">) => flagTitle(flag, robot),
    cut: (cut: Schema<"Cut">) => cutTitle(cut, robot),
  };
}
