// The strip that shows activity over time, and in which a range is chosen by dragging.

function formatTime(nanoseconds, digits = 3) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => Math.abs(nanoseconds) >= size) ?? [1, "ns"];
  return `${+(nanoseconds / size).toPrecision(digits)} ${unit}`;
}

class Timeline {
  static AXIS = 16;
  static LEAST_DRAG = 3;

  /** `choose` gets each new range of slices, or null. */
  constructor(canvas, { slices, step }, choose) {
    Object.assign(this, { canvas, slices, step, range: null, layers: [] });
    let drag = null;
    const sliceAt = (x) => Math.max(0, Math.min(slices, ((x - canvas.getBoundingClientRect().left) / canvas.clientWidth) * slices));
    const isInside = (x) => this.range && sliceAt(x) > this.range[0] && sliceAt(x) < this.range[1];
    canvas.onpointerdown = ({ pointerId, clientX, button }) => {
      if (button) return;
      canvas.setPointerCapture(pointerId);
      drag = { x: clientX, held: isInside(clientX) && this.range, moved: false };
    };
    canvas.onpointermove = ({ clientX }) => {
      canvas.style.cursor = (drag ? drag.held : isInside(clientX)) ? "grab" : "";
      if (!drag || !(drag.moved ||= Math.abs(clientX - drag.x) >= Timeline.LEAST_DRAG)) return;
      const [from, to] = [sliceAt(drag.x), sliceAt(clientX)];
      if (drag.held) {
        const shift = Math.max(-drag.held[0], Math.min(slices - drag.held[1], Math.round(to - from)));
        choose(drag.held.map((end) => end + shift));
      } else {
        choose([Math.floor(Math.min(from, to)), Math.ceil(Math.max(from, to))]);
      }
    };
    canvas.onpointerup = canvas.onpointercancel = () => {
      if (drag && !drag.moved) choose(null);
      drag = null;
    };
  }

  /** Each layer is a colour and a weight for each slice. Later ones are parts of the first. */
  draw() {
    const { canvas, slices, range } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight - Timeline.AXIS];
    [canvas.width, canvas.height] = [width, canvas.clientHeight].map((size) => size * devicePixelRatio);
    const pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
    const use = (colour) => (pen.fillStyle = style.getPropertyValue(colour));
    const x = (slice) => Math.round((slice / slices) * width);
    pen.scale(devicePixelRatio, devicePixelRatio);
    use("--panel");
    pen.fillRect(0, 0, width, height);

    const joined = Math.ceil(slices / (width / 3));
    const bars = (sums) =>
      Array.from({ length: Math.ceil(slices / joined) }, (_, bar) => {
        const part = sums.subarray(bar * joined, (bar + 1) * joined);
        return part.reduce((a, b) => a + b) / part.length;
      });
    let highest;
    for (const [colour, sums] of this.layers) {
      const heights = bars(sums);
      highest ??= Math.max(...heights) || 1;
      use(colour);
      heights.forEach((value, bar) => {
        const size = Math.ceil((value / highest) * (height - 4));
        pen.fillRect(x(bar * joined), height - size, x((bar + 1) * joined) - x(bar * joined), size);
      });
    }
    if (range) {
      use("--paper");
      pen.globalAlpha = 0.7;
      pen.fillRect(0, 0, x(range[0]), height);
      pen.fillRect(x(range[1]), 0, width, height);
      pen.globalAlpha = 1;
      pen.strokeStyle = use("--accent");
      pen.strokeRect(x(range[0]) + 0.5, 0.5, x(range[1]) - x(range[0]) - 1, height - 1);
    }

    const least = (slices * this.step * 90) / width, power = 10 ** Math.floor(Math.log10(least));
    const tick = [1, 2, 5, 10].map((times) => times * power).find((it) => it >= least);
    use("--faint");
    pen.font = "11px system-ui, sans-serif";
    for (let time = 0; x(time / this.step) < width - 45; time += tick) {
      pen.fillRect(x(time / this.step), height, 1, 12);
      pen.fillText(time ? formatTime(time, 4) : "0", x(time / this.step) + 4, height + 12);
    }
  }
}
