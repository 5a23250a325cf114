/**
 * One clock for an episode's videos.
 *
 * While playing, the time is the slowest video's, and those ahead of it slow down: nothing seeks,
 * so a weak tablet plays slowly but in step. All wait for one that waits for the network. While
 * paused, every video shows the very same frame. A take with no camera plays by the browser's clock.
 */

import { signal } from "@preact/signals";

const AHEAD_FRAMES = 1;
const FAR_AHEAD_FRAMES = 4;

/** The share of the chosen speed at which a video plays, by its lead over the slowest. */
function paceFor(leadFrames: number): number {
  if (leadFrames > FAR_AHEAD_FRAMES) return 0.25;
  return leadFrames > AHEAD_FRAMES ? 0.8 : 1;
}

export class Player {
  readonly frame = signal(0);
  readonly playing = signal(false);
  readonly speed = signal(1);
  readonly lastFrame: number;
  private readonly videos = new Set<HTMLVideoElement>();
  /** The frame that each was sent to. One that has played since may show any near its time. */
  private readonly sentTo = new WeakMap<HTMLVideoElement, number>();
  private pendingTick = 0;

  constructor(
    readonly fps: number,
    durationS: number,
    private readonly hasVideos = true,
  ) {
    this.lastFrame = Math.round(durationS * fps) - 1;
  }

  get seconds(): number {
    return this.frame.value / this.fps;
  }

  /** Takes charge of a video that has loaded, until the function that it returns is called. */
  attach(video: HTMLVideoElement): () => void {
    this.videos.add(video);
    this.sentTo.delete(video);
    video.onseeked = () => this.playing.peek() || this.show(video);
    this.show(video);
    return () => this.videos.delete(video);
  }

  play(): void {
    if (this.playing.peek()) return;
    if (this.frame.peek() === this.lastFrame) this.frame.value = 0;
    this.playing.value = true;
    for (const video of this.videos) this.show(video);
    if (this.hasVideos) this.tick();
    else this.tickByClock(this.frame.peek(), performance.now());
  }

  pause(): void {
    this.step(0);
  }

  toggle(): void {
    if (this.playing.peek()) this.pause();
    else this.play();
  }

  seek(seconds: number): void {
    this.stopAt(Math.round(seconds * this.fps));
  }

  step(frames: number): void {
    this.stopAt(this.frame.peek() + frames);
  }

  stopAt(frame: number): void {
    cancelAnimationFrame(this.pendingTick);
    this.playing.value = false;
    this.frame.value = Math.min(Math.max(frame, 0), this.lastFrame);
    for (const video of this.videos) {
      video.pause();
      // A new seek would abort the one under way, and a dragging finger would see no picture.
      if (!video.seeking) this.show(video);
    }
  }

  /** Aims at the middle of the frame, where no rounding can show its neighbour. */
  private show(video: HTMLVideoElement): void {
    const frame = this.frame.peek();
    if (this.sentTo.get(video) === frame) return;
    this.sentTo.set(video, frame);
    video.currentTime = Math.min((frame + 0.5) / this.fps, video.duration);
  }

  private tickByClock(frame: number, sinceMs: number): void {
    this.pendingTick = requestAnimationFrame(() => {
      const nowMs = performance.now();
      const reached = frame + ((nowMs - sinceMs) / 1000) * this.fps * this.speed.peek();
      if (reached >= this.lastFrame) {
        this.stopAt(this.lastFrame);
        return;
      }
      this.frame.value = Math.floor(reached);
      this.tickByClock(reached, nowMs);
    });
  }

  private tick(): void {
    const running = [...this.videos].filter((video) => !video.ended && !video.error);
    if (!running.length) {
      this.stopAt(this.videos.size ? this.lastFrame : this.frame.peek());
      return;
    }
    const slowestS = Math.min(...running.map((video) => video.currentTime));
    this.frame.value = Math.min(Math.floor(slowestS * this.fps), this.lastFrame);
    const starved = running.some((video) => video.readyState < video.HAVE_FUTURE_DATA);
    for (const video of running) {
      this.sentTo.delete(video);
      const leadFrames = (video.currentTime - slowestS) * this.fps;
      const rate = this.speed.peek() * paceFor(leadFrames);
      if (video.playbackRate !== rate) video.playbackRate = rate;
      if (starved && leadFrames > AHEAD_FRAMES) video.pause();
      else if (video.paused) video.play().catch(() => {}); // a pause that follows rejects it
    }
    this.pendingTick = requestAnimationFrame(() => this.tick());
  }
}
