// Shared by the reports: building elements, playing sound and drawing spectrograms.

const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");

// Children that are strings become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function percent(share) {
  return `${100 * share}%`;
}

function decode({ flac, rate }) {
  const bytes = Uint8Array.from(atob(flac), (letter) => letter.charCodeAt(0));
  return new OfflineAudioContext(1, 1, rate).decodeAudioData(bytes.buffer);
}

let speaker = null;
let playing = null;

function stop() {
  if (!playing) return;
  playing.source.stop();
  playing.cursor.remove();
  playing = null;
}

// Plays from `from` to `to` seconds. Without `to` it plays to the end, and the view turns when the cursor runs out of it.
function play(timeline, buffer, from, to) {
  stop();
  speaker ??= new AudioContext();
  const source = new AudioBufferSourceNode(speaker, { buffer });
  const cursor = timeline.appendChild(element("div", { className: "cursor" }));
  const current = (playing = { source, cursor });
  const began = speaker.currentTime;
  source.connect(speaker.destination);
  source.onended = () => playing === current && stop();
  source.start(0, Math.max(from, 0), (to ?? buffer.duration) - from);
  const view = timeline.parentElement;
  let wasInView = true;
  (function follow() {
    if (playing !== current) return;
    cursor.style.left = percent((from + speaker.currentTime - began) / buffer.duration);
    const place = cursor.offsetLeft - view.scrollLeft;
    if (to === undefined && wasInView && place > view.clientWidth) view.scrollLeft = cursor.offsetLeft - 20;
    else wasInView = place >= 0 && place <= view.clientWidth;
    requestAnimationFrame(follow);
  })();
}

addEventListener("keydown", (event) => event.key === "Escape" && stop());

// In place; the length is a power of two.
function fft(real, imaginary) {
  const size = real.length;
  for (let i = 1, j = 0; i < size; i++) {
    let bit = size >> 1;
    for (; j & bit; bit >>= 1) j ^= bit;
    j ^= bit;
    if (i < j) [real[i], real[j], imaginary[i], imaginary[j]] = [real[j], real[i], imaginary[j], imaginary[i]];
  }
  for (let half = 1; half < size; half *= 2) {
    for (let k = 0; k < half; k++) {
      const cosine = Math.cos((Math.PI * k) / half);
      const sine = -Math.sin((Math.PI * k) / half);
      for (let a = k, b = k + half; a < size; a += 2 * half, b += 2 * half) {
        const x = real[b] * cosine - imaginary[b] * sine;
        const y = real[b] * sine + imaginary[b] * cosine;
        real[b] = real[a] - x;
        imaginary[b] = imaginary[a] - y;
        real[a] += x;
        imaginary[a] += y;
      }
    }
  }
}

// A wide-band spectrogram, as phoneticians read them: pre-emphasis, a short window and 65 dB of grey.
function spectrogram(buffer) {
  const samples = buffer.getChannelData(0);
  const span = Math.round(0.008 * buffer.sampleRate);
  const size = 2 ** Math.ceil(Math.log2(span));
  const [width, height] = [Math.ceil(buffer.duration / 0.003), size / 2];
  const taper = Float32Array.from({ length: span }, (_, i) => Math.sin((Math.PI * (i + 0.5)) / span) ** 2);
  const [real, imaginary, levels] = [size, size, width * height].map((length) => new Float32Array(length));
  for (let x = 0; x < width; x++) {
    const first = Math.round(((x + 0.5) * samples.length) / width - span / 2);
    real.fill(0);
    imaginary.fill(0);
    for (let i = Math.max(0, 1 - first); i < Math.min(span, samples.length - first); i++) {
      real[i] = taper[i] * (samples[first + i] - 0.95 * samples[first + i - 1]);
    }
    fft(real, imaginary);
    for (let y = 0; y < height; y++) {
      levels[(height - 1 - y) * width + x] = 10 * Math.log10(real[y] ** 2 + imaginary[y] ** 2 + 1e-12);
    }
  }
  const loudest = levels.reduce((a, b) => Math.max(a, b));
  const image = new ImageData(width, height);
  levels.forEach((level, i) => (image.data[4 * i + 3] = 255 * (1 + (level - loudest) / 65)));
  const ariaLabel = `Spectrogram, 0 to ${buffer.sampleRate / 2000} kHz`;
  const canvas = element("canvas", { width, height, role: "img", ariaLabel, title: ariaLabel });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// A spectrogram that plays from where it is clicked, over room for a time axis that begins at `start`.
function timelineOf(buffer, start = 0) {
  const picture = spectrogram(buffer);
  const axis = element("div", { className: "axis", ariaHidden: "true" });
  const timeline = element("div", { className: "timeline", axis, start, seconds: buffer.duration }, picture, axis);
  picture.onclick = (event) => play(timeline, buffer, (event.offsetX / picture.clientWidth) * buffer.duration);
  return timeline;
}

// Marks round times, as close together as their labels allow.
function drawAxis({ axis, start, seconds }, pixelsASecond) {
  const step = [0.05, 0.1, 0.2, 0.5, 1, 2].find((step) => step * pixelsASecond >= 80) ?? 5;
  axis.replaceChildren();
  for (let tick = Math.ceil(start / step); tick * step < start + seconds; tick++) {
    const mark = axis.appendChild(element("span", {}, `${(tick * step).toFixed(step < 0.1 ? 2 : 1)} s`));
    mark.style.left = percent((tick * step - start) / seconds);
  }
}

// Makes `button` play the whole of a timeline, or stop it.
function bindPlay(button, timeline, buffer) {
  button.onclick = () => {
    if (playing?.cursor.parentElement === timeline) return stop();
    timeline.parentElement.scrollLeft = 0;
    play(timeline, buffer, 0);
  };
}
