import { h, type FunctionalComponent, type VNodeChild } from "vue";
import { sliceSpan, type Range, type Span } from "./spans";

/** Renders each part of `span` with `render`, and passes those inside `ranges` to `wrap`. */
function renderRanges<T extends Range>(
  span: Span,
  ranges: T[],
  render: (part: Span) => VNodeChild[],
  wrap: (children: VNodeChild[], range: T) => VNodeChild,
): VNodeChild[] {
  let offset = 0;
  const nodes = ranges.flatMap((range) => {
    const before = render(sliceSpan(span, offset, range.start));
    offset = range.end;
    return [...before, wrap(render(sliceSpan(span, range.start, range.end)), range)];
  });
  return [...nodes, ...render(sliceSpan(span, offset))];
}

function renderTokens({ text, tokens = [] }: Span): VNodeChild[] {
  return renderRanges(
    { text, highlights: [] },
    tokens,
    (part) => (part.text ? [part.text] : []),
    (children, { className }) => h("span", { class: className }, children),
  );
}

const HighlightedText: FunctionalComponent<{ span: Span }> = ({ span }) =>
  renderRanges(span, span.highlights, renderTokens, (children) => h("mark", children));
HighlightedText.props = ["span"];

export default HighlightedText;
