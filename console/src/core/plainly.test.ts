import { expect, test, vi } from "vitest";
import { plainly } from "./plainly";

vi.mock("./language", () => ({}));

test("a hint at the command line goes, in either kind of bracket", () => {
  expect(plainly("Name the tip (--tip), or not (really).")).toBe("Name the tip, or not (really).");
  expect(plainly("请指定末端连杆（--tip），单位（米）。")).toBe("请指定末端连杆，单位（米）。");
});
