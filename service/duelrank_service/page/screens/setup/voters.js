// Invite voters, see how they vote, and leave one out or bring them back.

import { link, reload, withToken } from "../../address.js";
import { get, route, send } from "../../api.js";
import { h, named, redraw, setText } from "../../dom.js";
import { counted } from "../../format.js";
import { patch } from "../../organising/changes.js";
import { action, ask, dangerous } from "../../parts/form.js";
import { card, snippet } from "../../parts/notice.js";
import { pager } from "../../parts/pager.js";
import { browserOf } from "../../voting/voter.js";

const PAGE = 1000;
const UNUSUAL = 4; // standard errors, which one in thousands of honest voters does not reach

function invitation({ token, guarded }) {
  const address = link({ screen: "vote" });
  const say = (text) => h("p.muted", {}, text);
  if (guarded && !token)
    return say("Start the server with DUELRANK_VOTE_TOKEN, and a link for voters appears here.");
  const reach = guarded
    ? "Whoever has this link can vote on this server's boards, and change nothing else."
    : "This server has no token, so the link works only on its own computer. To invite others, " +
      "start it with --host, DUELRANK_TOKEN and DUELRANK_VOTE_TOKEN.";
  return [snippet(guarded ? withToken(address, token) : address), say(reach)];
}

function remarks(row) {
  const side = row.side_z > 0 ? "first" : "second";
  return [
    counted(row.votes, "vote"),
    row.infit_z > UNUSUAL && " · often disagrees with the others",
    Math.abs(row.side_z) > UNUSUAL && ` · leans to the ${side} side`,
    row.favourite_z > UNUSUAL && [" · favours ", named(row.favourite)],
  ].flat();
}

async function erase(board, voter) {
  const save = () => send("DELETE", route([board, "voters", voter]));
  const warning = h(
    "p",
    {},
    "The name is removed for good. Their votes count, or stay left out, as now, and that cannot be changed afterwards.",
  );
  const title = ["Erase ", named(voter), "?"];
  if (await ask(title, { actions: dangerous("Erase"), save }, warning)) reload();
}

function listing({ place, feed, signal, settings }) {
  const offset = Math.max(0, parseInt(place.offset, 10) || 0);
  const [list, message] = [h("ul.entries", { onpointerleave: catchUp }), h("p.muted")];
  const foot = pager("voter", (direction) => reload({ offset: offset + direction * PAGE }));
  const banned = new Set(settings.banned_voters);
  let names = [];
  let unshown = null;

  // A browser that has given several names is left out under them all.
  async function toggle(voter) {
    const same = (name) => browserOf(name) === browserOf(voter);
    await patch(route([place.board]), ({ banned_voters: held }) => ({
      banned_voters: [
        ...held.filter((name) => !same(name)),
        ...(banned.has(voter) ? [] : names.filter(same)),
      ],
    }));
    reload();
  }

  function entry(row) {
    const { voter } = row;
    const label = banned.has(voter) ? "Bring back" : "Leave out";
    return h(
      "li",
      {},
      h(
        "div",
        {},
        named(voter),
        " ",
        banned.has(voter) && h("span.tag", {}, "left out"),
        row.votes > 0 && h("p.hint", {}, remarks(row)),
      ),
      h(
        "div.actions",
        {},
        action(label, () => toggle(voter), { "aria-label": `${label} ${voter}` }),
        action("Erase", () => erase(place.board, voter), { "aria-label": `Erase ${voter}` }),
      ),
    );
  }

  function catchUp({ pointerType }) {
    if (!unshown || pointerType !== "mouse") return; // A finger leaves just before its click.
    redraw(list, unshown.map(entry));
    unshown = null;
  }

  function draw({ voters, total }) {
    names = voters.map(({ voter }) => voter);
    const absent = total > PAGE ? [] : [...banned].filter((voter) => !names.includes(voter));
    unshown = [...voters, ...absent.map((voter) => ({ voter }))];
    // A list that reorders itself under the pointer would have the wrong voter left out.
    if (!list.matches(":hover")) catchUp({ pointerType: "mouse" });
    setText(message, total ? "The most unusual come first." : "Nobody has voted yet.");
    foot.element.hidden = total <= PAGE;
    foot.update(offset, voters.length, total);
  }

  const fail = (error) => setText(message, error.message);
  feed.poll(["voters"], { offset, limit: PAGE }, { signal, draw, fail });
  return card("Who has voted", message, list, foot.element);
}

export function votersSection(context) {
  const invite = h("div.stack");
  get(route([context.place.board, "invitation"]), context.signal).then(
    (answer) => redraw(invite, invitation(answer)),
    ({ message }) => redraw(invite, h("p.error", {}, message)),
  );
  return h("div.columns", {}, card("Invite voters", invite), listing(context));
}
