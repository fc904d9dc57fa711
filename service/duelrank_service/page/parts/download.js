// The whole ranking as a file. A plain link could not send the token.

import { request, route } from "../api.js";
import { h } from "../dom.js";
import { action } from "./form.js";

const KEPT = 60_000; // ms, for the browser to save it

export function downloadButton({ board, view }) {
  return action("Download as CSV", async () => {
    const response = await request(route([board, "ranking"], { view, format: "csv" }));
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `${board}${view === "default" ? "" : `-${view}`}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT);
  });
}
