import { onMounted, onUnmounted, ref, type Ref } from "vue";

const visibilityFlags = new Map<Element, Ref<boolean>>();
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    const flag = visibilityFlags.get(target);
    if (!isIntersecting || !flag) continue;
    flag.value = true;
    observer.unobserve(target);
  }
});

/** Returns a ref that becomes true when `element` first enters the viewport, and stays true. */
export function useVisibility(element: Readonly<Ref<Element | null>>): Ref<boolean> {
  const isVisible = ref(false);
  let target: Element | null = null;
  onMounted(() => {
    if (!(target = element.value)) return;
    visibilityFlags.set(target, isVisible);
    observer.observe(target);
  });
  onUnmounted(() => {
    if (!target) return;
    visibilityFlags.delete(target);
    observer.unobserve(target);
  });
  return isVisible;
}
