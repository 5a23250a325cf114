import { expect, test, vi } from "vitest";
import { Player } from "./player";

vi.stubGlobal("requestAnimationFrame", () => 0);
vi.stubGlobal("cancelAnimationFrame", () => {});

test("a pause sends a video to its frame, even if its time is there already", () => {
  const seeks: number[] = [];
  const video = {
    ...{ duration: 10, paused: true, play: async () => {}, pause() {} },
    get currentTime() {
      return 51.5 / 30;
    },
    set currentTime(seconds: number) {
      seeks.push(Math.floor(seconds * 30));
    },
  };
  const player = new Player(30, 10);
  player.attach(video as HTMLVideoElement);
  player.play();
  player.pause();
  player.pause();
  expect(seeks).toEqual([0, 51]);
});

test("a take with no camera plays by the clock, at the chosen speed, to its end", () => {
  let nextTick = () => {};
  vi.stubGlobal("requestAnimationFrame", (tick: () => void) => {
    nextTick = tick;
  });
  const now = vi.spyOn(performance, "now").mockReturnValue(0);
  const player = new Player(30, 10, false);
  const frameAt = (ms: number) => {
    now.mockReturnValue(ms);
    nextTick();
    return player.frame.value;
  };
  player.play();
  expect(frameAt(1000)).toBe(30);
  player.speed.value = 2;
  expect([frameAt(2000), frameAt(9000), player.playing.value]).toEqual([90, 299, false]);
});
