import { createStoredRef } from "@/ui/storage";

/** The reader's font size in pixels, at the browser's default root font size of 16 px. */
export const textSize = createStoredRef("textSize", 19);
