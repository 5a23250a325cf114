import { expect, test } from "vitest";
import { listOfNames, namesInList } from "./nameList";

test.each([
  "shoulder pan, elbow",
  "  shoulder   pan ,, elbow, ",
  "shoulder pan\r\nelbow\r\n",
  "shoulder pan\telbow",
  "shoulder\u3000pan\uff0celbow",
  "shoulder pan\u3001elbow",
  "\ufeffshoulder\u00a0pan; elbow",
  "[shoulder pan, elbow]",
  '["shoulder pan", "elbow"]',
  "('shoulder pan', 'elbow',)",
  "['shoulder pan' 'elbow']",
  '"shoulder pan" elbow',
  "\u3010\u201cshoulder pan\u201d\uff0c\u201celbow\u201d\u3011",
  'JOINTS = [\n    "shoulder pan",\n    "elbow",\n]',
  "name:\n- shoulder pan\n- elbow",
  "name: \n  - 'shoulder pan'\n  - elbow\n",
])("%j is two joints", (typed) => expect(namesInList(typed)).toEqual(["shoulder pan", "elbow"]));

test("spaces part the names only where nothing else does", () => {
  expect(namesInList(" a b  c\n")).toEqual(["a", "b", "c"]);
  expect(namesInList("shoulder pan,")).toEqual(["shoulder pan"]);
  expect(namesInList("- shoulder pan")).toEqual(["shoulder pan"]);
  expect(namesInList(" [ ] ")).toEqual([]);
});

test("brackets and apostrophes within a name are its own", () => {
  expect(namesInList("q[0], q[1]")).toEqual(["q[0]", "q[1]"]);
  expect(namesInList("arm's base, arm's tip")).toEqual(["arm's base", "arm's tip"]);
  expect(namesInList("Ann's, Bob's")).toEqual(["Ann's", "Bob's"]);
});

test.each([[["a b"]], [["a,b", 'c"d', "e\\f", "[g]", "h  i", "-", "\u80a9"]], [["- a"]], [[]]])(
  "%j survives a form",
  (names) => expect(namesInList(listOfNames(names))).toEqual(names),
);
