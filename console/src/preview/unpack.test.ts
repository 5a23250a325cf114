import { expect, test } from "vitest";
import { unpack } from "./unpack";

test("an answer splits into new pictures and silences", async () => {
  const answer = '{"a": 3, "unchanged": 0, "silent": null, "b": 2}\nA\nABB';
  const jpegs = unpack(new TextEncoder().encode(answer).buffer);
  expect([...jpegs.keys()]).toEqual(["a", "silent", "b"]);
  expect(await jpegs.get("a")?.text()).toBe("A\nA");
  expect(await jpegs.get("b")?.text()).toBe("BB");
  expect(jpegs.get("silent")).toBeNull();
});
