import { api, unwrapBody, type Schemas } from "@/api/client";
import { ApiError } from "@/api/errors";

export type Answer = Schemas["AnswerResult"];
export type Sentence = Schemas["AnswerSentence"];

type AnswerEvent =
  | { name: "sources"; data: Schemas["SearchResult"] }
  | { name: "delta"; data: { text: string } }
  | { name: "sentence"; data: Sentence }
  | { name: "done"; data: Answer }
  | { name: "error"; data: unknown };

export const fetchConfiguration = (signal: AbortSignal) =>
  unwrapBody(api.GET("/api/me/knowledge-base/answer", { signal }));

/** Yields the events of an answer up to `done`. Throws if the stream fails or ends before that. */
export async function* streamAnswer(body: Schemas["AnswerQuery"], signal: AbortSignal) {
  const headers = { Accept: "text/event-stream" };
  const options = { body, headers, signal, parseAs: "stream" } as const;
  const stream = await unwrapBody(api.POST("/api/me/knowledge-base/answer", options));
  const reader = stream?.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  while (true) {
    const chunk = await reader?.read().catch(() => undefined);
    signal.throwIfAborted();
    if (!chunk || chunk.done) throw new ApiError(0, null);
    const blocks = (buffer + chunk.value).split("\n\n");
    buffer = blocks.pop() ?? "";
    for (const event of blocks.flatMap(parseEvent)) {
      if (event.name === "error") throw new ApiError(500, event.data);
      yield event;
      if (event.name === "done") return;
    }
  }
}

/** Returns no event for a keep-alive comment. The gateway writes `data` as one line of JSON. */
function parseEvent(block: string): AnswerEvent[] {
  const lines = block.split("\n");
  const getField = (prefix: string) =>
    lines.find((line) => line.startsWith(prefix))?.slice(prefix.length);
  const [name, data] = [getField("event: "), getField("data: ")];
  return name && data ? [{ name, data: JSON.parse(data) } as AnswerEvent] : [];
}
