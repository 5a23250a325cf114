import { expect, test, vi } from "vitest";
import { formatName } from "./trainers";

vi.mock("../core/language", async () => ({ t: (await import("../core/catalogue")).filled }));

test.each([
  ["lerobot-v2.1", "LeRobot v2.1"],
  ["for-groot", "Dataset for GR00T"],
  ["lerobot-v2.1-ur5e-joints", "LeRobot v2.1 · In the joints of ur5e"],
  ["for-lerobot-yam-bimanual-joints", "Dataset for lerobot · In the joints of yam-bimanual"],
  ["mcap-for-x-joints", "MCAP · In the joints of for-x"],
])("a copy in the format %s is called %s", (format, name) => expect(formatName(format)).toBe(name));
