// Transcripts and file names only ever become text nodes. The Content-Security-Policy forbids anything else.
const byId = (id) => document.getElementById(id);
const player = byId("player");

let apiKey = "";
let canStream = false;
let words = []; // {word, start, end, element}
let duration = 0;
let job = new AbortController(); // cancels the transcription that is under way
let stopRecording = null; // a function, while the microphone is on

function say(message, isError = false) {
  byId("status").textContent = message;
  byId("status").classList.toggle("error", isError);
}

const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    if (error.name !== "AbortError") say(error.message, true);
  }
};

async function request(path, options = {}) {
  const response = await fetch(path, { ...options, headers: apiKey ? { Authorization: `Bearer ${apiKey}` } : {} });
  if (response.ok) return response;
  if (response.status === 401) byId("login").hidden = false;
  const body = await response.json().catch(() => null);
  throw new Error(body?.error?.message ?? `The server answered with status ${response.status}.`);
}

async function connect() {
  const [model] = (await (await request("v1/models")).json()).data;
  byId("model").textContent = model.id;
  canStream = model.streams;
  byId("login").hidden = true;
  byId("source").hidden = false;
  say("");
}

// ---- The transcript ----

function setAudio(blob) {
  URL.revokeObjectURL(player.src);
  player.hidden = !blob;
  if (blob) player.src = URL.createObjectURL(blob);
  else player.pause();
}

function beginTranscript(name, audio) {
  job.abort();
  job = new AbortController();
  words = [];
  duration = 0;
  byId("words").replaceChildren();
  byId("partial").textContent = "";
  byId("name").textContent = name;
  byId("downloads").hidden = true;
  byId("result").hidden = false;
  setAudio(audio);
  return job.signal;
}

function addWords(more) {
  for (const { word, start, end } of more) {
    const element = document.createElement("span");
    element.textContent = word;
    element.className = words.length > 0 && start - words.at(-1).end > 1.5 ? "word after-pause" : "word";
    element.dataset.start = start;
    byId("words").append(element, " ");
    words.push({ word, start, end, element });
  }
  byId("downloads").hidden = words.length === 0;
}

function endTranscript(seconds) {
  duration = seconds;
  byId("partial").textContent = "";
  say(words.length > 0 ? `${words.length} words. Click one to play it.` : "No speech was found.");
}

function followPlayer() {
  const current = words.findLast(({ start }) => start <= player.currentTime + 0.01)?.element;
  const previous = byId("words").querySelector(".current");
  if (current !== previous) {
    previous?.classList.remove("current");
    current?.classList.add("current");
    current?.scrollIntoView({ block: "nearest" });
  }
  if (!player.paused) requestAnimationFrame(followPlayer);
}

async function download(format) {
  const timed = words.map(({ word, start, end }) => ({ word, start, end }));
  const body = JSON.stringify({ format, duration: Math.max(duration, words.at(-1).end), words: timed });
  const file = format === "txt"
    ? new Blob([`${words.map(({ word }) => word).join(" ")}\n`])
    : new Blob([await (await request("subtitles", { method: "POST", body })).blob()]);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${byId("name").textContent.replace(/\.[^.]*$/, "")}.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// ---- Files ----

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = "", part = await reader.read(); !part.done; part = await reader.read()) {
    const events = (text + part.value).split("\n\n");
    text = events.pop();
    for (const event of events) yield JSON.parse(event.slice("data: ".length));
  }
}

async function transcribeFile(file) {
  const signal = beginTranscript(file.name, file);
  say("Transcribing…");
  const body = new FormData();
  body.set("file", file);
  body.set("response_format", "verbose_json");
  body.set("timestamp_granularities[]", "word");
  body.set("stream", "true");
  for await (const event of eventsOf(await request("v1/audio/transcriptions", { method: "POST", body, signal }))) {
    signal.throwIfAborted();
    if (event.error) throw new Error(event.error.message);
    if (event.type === "transcript.text.done") return endTranscript(event.duration);
    addWords(event.words);
  }
  throw new Error("The connection was lost, so the transcript is incomplete.");
}

// ---- The microphone ----

function wavFile(blocks, rate) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const header = ["RIFF", Uint32Array.of(36 + bytes), "WAVEfmt ", Uint32Array.of(16), Uint16Array.of(1, 1),
    Uint32Array.of(rate, 2 * rate), Uint16Array.of(2, 16), "data", Uint32Array.of(bytes)];
  return new File([...header, ...blocks], "Microphone.wav", { type: "audio/wav" });
}

// Speaks Vosk's protocol. `onClose` is told whether the stream ended as it should.
function openCaptions(rate, signal, onClose) {
  const escapedKey = [...apiKey].map((letter) => `%${letter.charCodeAt(0).toString(16)}`).join("");
  const socket = new WebSocket(new URL("live", location.href.replace(/^http/, "ws")), ["vosk", `api-key.${escapedKey}`]);
  let failure = "";
  socket.onmessage = ({ data }) => {
    if (signal.aborted) return;
    const message = JSON.parse(data);
    failure = message.error?.message ?? "";
    byId("partial").textContent = message.partial ?? "";
    addWords(message.result ?? []);
    if (message.result) byId("partial").scrollIntoView({ block: "nearest" });
  };
  socket.onclose = ({ code, reason }) => onClose(code === 1000 ? "" : failure || reason || "the server is busy or gone");
  signal.onabort = () => socket.close();
  const opened = new Promise((resolve) => socket.addEventListener("open", resolve));
  const send = (message) => opened.then(() => socket.readyState === WebSocket.OPEN && socket.send(message));
  send(JSON.stringify({ config: { sample_rate: rate } }));
  return send;
}

function showRecording(stop) {
  stopRecording = stop;
  byId("microphone").textContent = stop ? "Stop" : "Use the microphone";
  byId("microphone").classList.toggle("recording", Boolean(stop));
}

async function record() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the microphone only on localhost or over HTTPS.");
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: false, noiseSuppression: false } });
  const context = new AudioContext();
  await context.audioWorklet.addModule("recorder.js");
  const recorder = new AudioWorkletNode(context, "recorder", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  const blocks = [];
  const signal = beginTranscript("Microphone", null);
  const release = () => {
    if (!recorder.port.onmessage) return;
    recorder.port.onmessage = null;
    microphone.getTracks().forEach((track) => track.stop());
    context.close();
    showRecording(null);
  };
  signal.addEventListener("abort", release);
  const send = canStream && openCaptions(context.sampleRate, signal, (failure) => {
    if (signal.aborted) return;
    release();
    setAudio(wavFile(blocks, context.sampleRate));
    endTranscript(blocks.length / 10);
    if (failure) say(`Live captions stopped: ${failure}.`, true);
  });
  recorder.port.onmessage = ({ data }) => {
    blocks.push(data);
    if (send) send(data);
  };
  context.createMediaStreamSource(microphone).connect(recorder);
  say(send ? "Listening…" : "Recording. This model transcribes once you stop.");
  showRecording(() => {
    release();
    return send ? send('{"eof": 1}') : transcribeFile(wavFile(blocks, context.sampleRate));
  });
}

// ---- Events ----

byId("login").onsubmit = reporting((event) => {
  event.preventDefault();
  apiKey = byId("key").value.trim();
  return connect();
});
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = reporting(({ target }) => {
  const [file] = target.files;
  target.value = ""; // The same file can then be chosen again.
  return file && transcribeFile(file);
});
byId("microphone").onclick = reporting(() => (stopRecording ? stopRecording() : record()));
byId("downloads").onclick = reporting(({ target }) => target.dataset.format && download(target.dataset.format));
byId("words").onclick = reporting(({ target }) => {
  if (target.dataset.start === undefined || player.hidden) return;
  player.currentTime = Number(target.dataset.start);
  return player.play();
});
player.onplay = followPlayer;
player.onseeked = () => player.paused && followPlayer();
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = reporting((event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const [file] = event.dataTransfer.files;
  return file && transcribeFile(file);
});
connect().catch((error) => byId("login").hidden && say(error.message, true));
