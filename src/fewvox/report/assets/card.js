// One utterance of the aligner's report: its spectrogram, words and phones.

const PIXELS_A_SECOND = 260;

function grade(confidence) {
  return confidence < 0.5 ? "low" : confidence < 0.8 ? "middle" : "high";
}

function loadClip(src) {
  return new Promise((resolve, reject) => {
    const script = document.head.appendChild(element("script", { src }));
    script.onload = script.onerror = () => {
      script.remove();
      if (script.clip) resolve(script.clip);
      else reject(new Error(`${src} is missing. Keep its folder beside this page.`));
    };
  });
}

function placed(box, timeline, start, end) {
  box.style.left = percent((start - timeline.start) / timeline.seconds);
  box.style.width = percent((end - start) / timeline.seconds);
  return box;
}

// A row of intervals is one tab stop.
function tierOf(name, clip, timeline, buffer, detail) {
  const tier = element("div", { className: `tier ${name}`, role: "toolbar", ariaLabel: name });
  for (const [start, end, confidence, label] of clip[name]) {
    const facts = `${start.toFixed(3)} to ${end.toFixed(3)} s, confidence ${Math.round(100 * confidence)}%`;
    const properties = { className: grade(confidence), tabIndex: tier.firstChild ? -1 : 0, title: facts, start, end };
    const button = tier.appendChild(element("button", properties, element("bdi", {}, label)));
    placed(button, timeline, start, end);
    button.onclick = () => play(timeline, buffer, start - clip.start, end - clip.start);
    button.onmouseenter = () => detail.replaceChildren(element("bdi", {}, label), `: ${facts}`);
    button.onfocus = () => {
      for (const other of tier.children) other.tabIndex = other === button ? 0 : -1;
      button.onmouseenter();
    };
  }
  return tier;
}

// Left and right go along a row, down goes to a word's first phone, and up goes to a phone's word.
function bindArrows(words, phones) {
  const middle = (button) => (button.start + button.end) / 2;
  words.onkeydown = phones.onkeydown = (event) => {
    const { target, currentTarget: tier } = event;
    const next = {
      ArrowLeft: target.previousSibling,
      ArrowRight: target.nextSibling,
      Home: tier.firstChild,
      End: tier.lastChild,
      ArrowDown: tier === words ? [...phones.children].find((phone) => middle(phone) > target.start) : null,
      ArrowUp: tier === phones ? [...words.children].find((word) => word.end > middle(target)) : null,
    };
    if (!(event.key in next) || event.altKey) return;
    event.preventDefault();
    next[event.key]?.focus();
  };
}

// The doubted stretches and the boundaries, to lay over the spectrogram.
function overlayOf(clip, doubts, timeline) {
  const edges = (tier) => new Set(tier.flatMap(([start, end]) => [start, end]));
  const words = edges(clip.words);
  const line = (time) =>
    placed(element("div", { className: words.has(time) ? "word-edges" : "phone-edges" }), timeline, time, time);
  return element(
    "div",
    { className: "overlay", ariaHidden: "true" },
    ...doubts.map(([start, end]) => placed(element("div", { className: "doubted" }), timeline, start, end)),
    ...[...edges([...clip.words, ...clip.phones])].map(line),
  );
}

function headOf(row, button) {
  const confidence =
    row.confidence === null
      ? element("span", { className: "badge end" }, "no words")
      : element("span", { className: `badge end ${grade(row.confidence)}` }, `confidence ${Math.round(100 * row.confidence)}%`);
  return element(
    "div",
    { className: "bar" },
    button,
    element("h2", { dir: "auto" }, row.name),
    element("bdi", { className: "muted" }, row.speaker),
    element("span", { className: "muted files" }, element("bdi", {}, row.audio), row.file && " → ", element("bdi", {}, row.file)),
    row.kept && element("span", { className: "badge kept" }, row.kept),
    confidence,
  );
}

// The card's `load` fetches its sound, and `zoom` sets its scale. It opens at the words that match `query`, or else at
// its first doubt.
function cardOf(row, query, factor) {
  const button = element("button", { className: "play", ariaLabel: `Play or stop ${row.name}` }, "Play");
  const view = element("div", { className: "scroll", tabIndex: -1 });
  const detail = element("p", { className: "detail muted" });
  const card = element(
    "section",
    { className: "card" },
    headOf(row, button),
    row.doubt && element("p", { className: "doubt" }, `Doubtful: ${row.doubt}`),
    ...row.doubts.map(([start, end, label]) =>
      element("p", { className: "doubt" }, `${start.toFixed(2)} to ${end.toFixed(2)} s: `, element("bdi", {}, label)),
    ),
    element("p", { className: "text", dir: "auto" }, row.text || "(no words here)"),
    view,
    detail,
  );
  let timeline = null;
  const centre = (share) => (view.scrollLeft = share * timeline.offsetWidth - view.clientWidth / 2);
  card.zoom = (wanted) => {
    factor = wanted;
    if (!timeline) return;
    const share = (view.scrollLeft + view.clientWidth / 2) / timeline.offsetWidth;
    timeline.style.width = `max(100%, ${percent(factor)}, ${factor * timeline.seconds * PIXELS_A_SECOND}px)`;
    drawAxis(timeline, timeline.offsetWidth / timeline.seconds);
    centre(share);
  };
  async function fill() {
    const clip = await loadClip(row.clip);
    if (clip.error) throw new Error(clip.error);
    const buffer = await decode(clip.sound);
    timeline = timelineOf(buffer, clip.start);
    const [words, phones] = ["words", "phones"].map((name) => tierOf(name, clip, timeline, buffer, detail));
    timeline.axis.before(overlayOf(clip, row.doubts, timeline), words, ...(data.drafts ? [] : [phones]));
    view.append(timeline);
    bindArrows(words, phones);
    bindPlay(button, timeline, buffer);
    card.zoom(factor);
    const matches = matchingIndices(clip.words.map((word) => word[3]), query);
    for (const index of matches) words.children[index].classList.add("match");
    const [first] = clip.words[matches[0]] ?? row.doubts[0] ?? [clip.start];
    centre((first - clip.start) / timeline.seconds);
    return true;
  }
  let filling = null;
  card.load = () =>
    (filling ??= fill().catch((error) => view.append(element("p", { className: "doubt" }, error.message))));
  button.onclick = async () => (await card.load()) && button.click();
  return card;
}
