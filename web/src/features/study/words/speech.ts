export const canSpeak = "speechSynthesis" in window;

// Chromium loads its voices asynchronously after the first `getVoices` call.
if (canSpeak) speechSynthesis.getVoices();

/** Prefers a local voice, because a remote voice sends `text` to its vendor. */
export function speakText(text: string): void {
  if (!canSpeak) return;
  const localVoices = speechSynthesis
    .getVoices()
    .filter(({ lang, localService }) => localService && lang.startsWith("en"));
  const voice =
    localVoices.find((candidate) => candidate.default) ??
    localVoices.find(({ name }) => /^(Samantha|Daniel)/.test(name)) ?? // Apple lists novelty voices first.
    localVoices[0];
  const utterance = new SpeechSynthesisUtterance(text);
  utterance.lang = voice?.lang ?? "en-US";
  if (voice) utterance.voice = voice;
  speechSynthesis.cancel();
  speechSynthesis.speak(utterance);
}
