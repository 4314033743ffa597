import { computed, onScopeDispose, shallowRef, watch } from "vue";
import { buildScopeFields, type SearchScope } from "@/features/search/scope";
import { createStoredRef } from "@/ui/storage";
import { formatAnswerText } from "./citations";
import { createTurn, isActive, type Turn } from "./turn";

interface ConversationParameters {
  /** The first question and its follow-ups. */
  questions: string[];
  scope: SearchScope;
}

// The server's limits on `history`.
const MAX_HISTORY_TURNS = 20;
const MAX_HISTORY_ANSWER_LENGTH = 20_000;

/** If false, a query is only searched, so that nothing is sent to the chat model. */
export const isAnsweringEnabled = createStoredRef("isAnsweringEnabled", true);

const serializeScope = (scope: SearchScope) => JSON.stringify(buildScopeFields(scope));

const buildHistory = (turns: Turn[]) =>
  turns.slice(-MAX_HISTORY_TURNS).map((turn) => ({
    question: turn.question,
    answer: formatAnswerText(turn).slice(0, MAX_HISTORY_ANSWER_LENGTH).toWellFormed(),
  }));

/**
 * Answers the questions of `getParameters` in order, each from `topK` passages. A turn is kept while
 * the questions up to it are unchanged. A change of `scope` repeats only the last one.
 */
export function useConversation(getParameters: () => ConversationParameters, topK: number) {
  const discardedTurn = shallowRef<Turn>();
  const turns = computed<Turn[]>((previousTurns = []) => {
    const { questions, scope } = getParameters();
    let isPrefix = true;
    return (isAnsweringEnabled.value ? questions : []).map((question, index) => {
      const turn = previousTurns[index];
      const isInScope =
        index < questions.length - 1 || (!!turn && serializeScope(turn) === serializeScope(scope));
      isPrefix &&= turn !== discardedTurn.value && turn?.question === question && isInScope;
      return isPrefix && turn ? turn : createTurn(question, scope);
    });
  });
  const lastTurn = computed(() => turns.value.at(-1));
  const stop = () => turns.value.forEach((turn) => turn.stop());

  watch(turns, (current, previous) => {
    for (const turn of previous) if (!current.includes(turn)) turn.stop();
  });
  watch(
    () => turns.value.find(isActive),
    (turn) => {
      if (turn?.status !== "pending") return;
      const history = buildHistory(turns.value.slice(0, turns.value.indexOf(turn)));
      turn.start({ history, top_k: topK });
    },
    { immediate: true },
  );
  onScopeDispose(stop);

  return { turns, lastTurn, stop, repeatLastTurn: () => (discardedTurn.value = lastTurn.value) };
}
