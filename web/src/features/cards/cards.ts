import { api, unwrapData, type Schemas } from "@/api/client";

export type Card = Schemas["PassageCard"];
export type CardKind = Card["kind"];
export type Gap = Schemas["Gap"];
export type Anchor = Schemas["TextAnchor"];

/** A card that is not saved yet. */
export type NewCard = Omit<Schemas["NewCard"], "requestId">;

export const MAX_TEXT_LENGTH = 4000;

export const createCard = (card: NewCard, requestId: string) =>
  unwrapData(api.POST("/api/v1/cards", { body: { ...card, requestId } }));

/** Returns the parts of `text`. Those at odd indexes are hidden by `gaps`. */
export function splitAtGaps(text: string, gaps: Gap[]): string[] {
  const boundaries = [0, ...gaps.flatMap(({ start, end }) => [start, end])];
  return boundaries.map((start, index) => text.slice(start, boundaries[index + 1]));
}
