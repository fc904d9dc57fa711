// Put the table in another page, download it, and send events from a program.

import { ROOT, link } from "../../address.js";
import { titleOf } from "../../api.js";
import { h, redraw } from "../../dom.js";
import { downloadButton } from "../../parts/download.js";
import { field, options } from "../../parts/form.js";
import { card, firstEvent, snippet } from "../../parts/notice.js";

const THEMES = [
  ["", "As the page around it"],
  ["light", "Light"],
  ["dark", "Dark"],
];
// In px, for a host that allows no script. A row has two lines in a narrow frame.
const [ROW, REST] = [52, 150];

const escaped = (text) => text.replace(/[&"<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

const embedCode = (board, top, theme) =>
  `<iframe title="${escaped(titleOf(board))}"\n` +
  `  src="${link({ embed: 1, theme })}"\n` +
  `  width="100%" height="${REST + ROW * Math.min(top, 20)}" style="border: 0"></iframe>\n` +
  `<script async src="${ROOT}static/fit-embeds.js"></script>`;

export function shareSection({ place, options: { top } }) {
  const { board } = place;
  const code = h("div");
  const draw = () => redraw(code, snippet(embedCode(board, top, theme.value)));
  const theme = h("select", { onchange: draw }, options(THEMES));
  draw();
  const fitting =
    "The frame is as wide as its place, and the script makes it as high as the table.";
  return h(
    "div.columns",
    {},
    card("Embed the table", field("Colours", theme), code, h("p.hint", {}, fitting)),
    h(
      "div.stack",
      {},
      card("The whole ranking", downloadButton(place)),
      card("Send events", firstEvent(board)),
    ),
  );
}
