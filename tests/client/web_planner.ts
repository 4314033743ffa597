/** Serves the web app's upload planner to test_upload_planning.py, one JSON line for each call. */

import { createInterface } from "node:readline";
import { findConflicts, planUploads } from "../../web/src/features/uploads/planner.ts";

for await (const line of createInterface({ input: process.stdin })) {
  const { files, entries, choices } = JSON.parse(line);
  const decisions = new Map(
    findConflicts(files, entries).map(({ file, candidates }, index) => {
      const choice = choices[index % choices.length];
      return [file, typeof choice === "number" ? candidates[choice % candidates.length] : choice];
    }),
  );
  const plan = planUploads(files, entries, decisions);
  const confirmed = [...decisions.values()].filter((decision) => typeof decision !== "string");
  console.log(JSON.stringify({ ...plan, confirmed }));
}
