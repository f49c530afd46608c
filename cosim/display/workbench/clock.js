// The time that a page shows. `Workbench.clock` is the page's own, and exists before any board.
//   clock.time, .start, .end, .playing, .speed    seconds; read only
//   clock.seek(t), .play(), .pause(), .setSpeed(x), .setRange(start, end)
//   clock.subscribe(fn)    calls fn(time, clock) now and at every change; returns how to stop
"use strict";
const Workbench = (window.Workbench = {});

Workbench.Clock = class {
  time = 0;
  start = 0;
  end = 0;
  speed = 1;
  playing = false;
  #listeners = new Set();
  #frame = 0;

  subscribe(listener) {
    this.#listeners.add(listener);
    listener(this.time, this);
    return () => this.#listeners.delete(listener);
  }

  seek(time) {
    if (Number.isNaN(time)) return;
    this.time = Math.min(this.end, Math.max(this.start, time));
    for (const listener of this.#listeners) listener(this.time, this);
  }

  setRange(start, end) {
    Object.assign(this, { start, end });
    this.seek(this.time);
  }

  setSpeed(speed) {
    this.speed = speed;
    this.seek(this.time);
  }

  play() {
    if (this.playing) return;
    this.playing = true;
    let before = performance.now();
    const advance = () => {
      const now = performance.now();
      const time = this.time + (this.speed * (now - before)) / 1000;
      before = now;
      this.playing = time < this.end;
      if (this.playing) this.#frame = requestAnimationFrame(advance);
      this.seek(time);
    };
    this.#frame = requestAnimationFrame(advance);
    this.seek(this.time < this.end ? this.time : this.start);
  }

  pause() {
    if (!this.playing) return;
    cancelAnimationFrame(this.#frame);
    this.playing = false;
    this.seek(this.time);
  }
};
Workbench.clock = new Workbench.Clock();
