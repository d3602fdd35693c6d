// The report of a voice's training.

const [LOW_HZ, HIGH_HZ] = [50, 600];

// The pitch track on a logarithmic scale of its own, to lay over a spectrogram.
function pitchOf(pitch, buffer, share) {
  const [width, height] = [Math.ceil(2300 * share), 256];
  const canvas = element("canvas", { className: "pitch", width, height, ariaHidden: "true" });
  const pen = canvas.getContext("2d");
  const y = (hz) => height * (1 - Math.log(hz / LOW_HZ) / Math.log(HIGH_HZ / LOW_HZ));
  pitch.forEach((hz, i) => {
    if (hz) pen[pitch[i - 1] ? "lineTo" : "moveTo"]((width * i) / data.frameRate / buffer.duration, y(hz));
  });
  for (const [strokeStyle, lineWidth] of [["#fff", 9], ["#d9480f", 4]]) {
    Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" }).stroke();
  }
  Object.assign(pen, { font: "22px sans-serif", fillStyle: "#b93c0b", strokeStyle: "#fff", textBaseline: "middle" });
  for (const hz of [100, 200, 400]) {
    pen.strokeText(`${hz} Hz`, 4, y(hz));
    pen.fillText(`${hz} Hz`, 4, y(hz));
  }
  return canvas;
}

async function exampleOf({ name, heldOut, tracks }) {
  const note = heldOut
    ? "Converted by a model trained without this recording."
    : "This recording was trained on, so new speech will convert less well.";
  const heading = element("h2", { dir: "auto" }, name);
  const card = element("section", { className: "card" });
  const rank = data.pairs.findIndex((pair) => pair.name === name);
  const count = data.pairs.length;
  const place = rank === 0 ? "the worst" : rank === count - 1 ? "the best" : `number ${rank + 1}`;
  const standing = `${data.pairs[rank].after.toFixed(2)} dB, ${place} of ${count}`;
  const badge = element("span", { className: `badge end ${rank ? "high" : "low"}` }, standing);
  card.append(element("div", { className: "bar" }, heading, element("span", { className: "muted" }, note), badge));
  const buffers = await Promise.all(tracks.map((track) => decode(track.sound)));
  const longest = Math.max(...buffers.map((buffer) => buffer.duration));
  tracks.forEach(({ role, pitch }, i) => {
    const timeline = timelineOf(buffers[i]);
    drawAxis(timeline, 1100 / longest);
    timeline.style.width = percent(buffers[i].duration / longest);
    timeline.append(pitchOf(pitch, buffers[i], buffers[i].duration / longest));
    const button = element("button", { className: "play" }, `Play ${role.toLowerCase()}`);
    bindPlay(button, timeline, buffers[i]);
    const voiced = pitch.filter(Boolean).sort((a, b) => a - b);
    const median = voiced.length ? `median pitch ${voiced[voiced.length >> 1]} Hz (orange line and scale)` : "no pitch found";
    card.append(
      element("div", { className: "bar" }, button, element("span", { className: "muted" }, median)),
      element("div", { className: "scroll" }, timeline),
    );
  });
  return card;
}

function rowOf(tag, ...cells) {
  return element("tr", {}, ...cells.map((cell) => element(tag, {}, element("bdi", {}, cell))));
}

main.append(
  element(
    "p",
    {},
    `Method: ${data.method}. Distortion from the target: ${data.before.toFixed(2)} dB before, and ` +
      `${data.after.toFixed(2)} dB after, on held-out speech. Lower is closer.`,
  ),
  ...data.problems.map(({ name, status, reason }) =>
    element("p", { className: "doubt" }, status === "done" ? "note: " : `${status}: `, element("bdi", {}, name), `: ${reason}`),
  ),
  ...(await Promise.all(data.examples.map(exampleOf))),
  element(
    "section",
    { className: "card" },
    element("div", { className: "bar" }, element("h2", {}, "Distortion of each recording, worst first")),
    element(
      "table",
      {},
      rowOf("th", "Recording", "Before (dB)", "After (dB)"),
      ...data.pairs.map(({ name, before, after }) => rowOf("td", name, before.toFixed(2), after.toFixed(2))),
    ),
  ),
);
