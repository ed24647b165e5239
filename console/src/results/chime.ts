const MIN_GAP_SECONDS = 1;
const LENGTH_SECONDS = 0.25;

let audio: AudioContext | undefined;
let lastStartSeconds = -MIN_GAP_SECONDS;

/** A short tone, at most once a second. */
export function chime(): void {
  audio ??= new AudioContext();
  const now = audio.currentTime;
  if (now - lastStartSeconds < MIN_GAP_SECONDS) return;
  lastStartSeconds = now;
  const tone = new OscillatorNode(audio, { frequency: 880 });
  const volume = new GainNode(audio);
  volume.gain.setValueAtTime(0.15, now).exponentialRampToValueAtTime(0.001, now + LENGTH_SECONDS);
  tone.connect(volume).connect(audio.destination);
  tone.start();
  tone.stop(now + LENGTH_SECONDS);
}
