import { expect, test, vi } from "vitest";
import { plainly } from "./plainly";

vi.mock("./language", () => ({}));

test("a hint at the command line goes, in either kind of bracket", () => {
  expect(plainly("Name the tip (--tip), or not (really).")).toBe("Name the tip, or not (really).");
  expect(
    plainly(
      "\u8bf7\u6307\u5b9a\u672b\u7aef\u8fde\u6746\uff08--tip\uff09\uff0c\u5355\u4f4d\uff08\u7c73\uff09\u3002",
    ),
  ).toBe("\u8bf7\u6307\u5b9a\u672b\u7aef\u8fde\u6746\uff0c\u5355\u4f4d\uff08\u7c73\uff09\u3002");
});
