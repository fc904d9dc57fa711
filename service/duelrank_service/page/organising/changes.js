// What an organiser changes at the service.

import { get, route, send } from "../api.js";
import { votesOn } from "../state.js";

/** The parts of a split view share its options. */
export const viewPath = (board, view) => route([board, "views", view.split(":")[0]]);

/** Each view's options, by its name. */
export const viewsOf = async (board) => (await get(route([board, "views"]))).views;

/** Some routes create a board that is absent. A mistyped address or an old tab must not. */
const mustExist = (board) => get(route([board]));

/** Await the request that creates a board, and return its name. */
export async function created(request) {
  const { name, board = name } = await request.catch((error) => {
    if (error.code !== "exists") throw error;
    throw new Error("A board has this name already. Choose another, or open it and use Set up.");
  });
  votesOn(board).set(null); // Those were on an earlier board of this name.
  return board;
}

export async function addItems(board, items) {
  await mustExist(board);
  await send("POST", route([board, "items"]), { items });
}

export async function deleteBoard(board) {
  await send("DELETE", route([board]));
  votesOn(board).set(null);
}

/** PATCH replaces each field as a whole, so `change` gets what the service holds just now. */
export const patch = async (path, change) => send("PATCH", path, change(await get(path)));

/** To an organiser, an item has one name and is hidden or not, whatever the view. */
async function patchEveryView(board, change) {
  for (const [view, options] of Object.entries(await viewsOf(board)))
    await send("PATCH", viewPath(board, view), change(options));
}

const without = (object, key) => Object.entries(object).filter(([name]) => name !== key);

/** A name that another item has merges the two. */
export const rename = (board, old, name) =>
  patchEveryView(board, ({ aliases, anchor }) => {
    // Going back to an earlier name must not make a circle.
    const kept = aliases[name] === old ? without(aliases, name) : Object.entries(aliases);
    const moved = Object.hasOwn(anchor, old) ? [[name, anchor[old]]] : [];
    return {
      aliases: Object.fromEntries([...kept, [old, name]]),
      anchor: Object.fromEntries([...moved, ...without(anchor, old)]),
    };
  });

export async function forgetAlias(board, old) {
  // The new name may go with its alias, and a view that is anchored on no item has no ranking.
  for (const [view, { aliases, anchor }] of Object.entries(await viewsOf(board)))
    if (Object.hasOwn(aliases, old) && Object.hasOwn(anchor, aliases[old]))
      throw new Error(`First release the anchor of ${aliases[old]}, in the view ${view}.`);
  await patchEveryView(board, ({ aliases, hidden }) => ({
    aliases: Object.fromEntries(without(aliases, old)),
    // What was hidden under its new name must not come back in public under its old one.
    hidden: hidden.includes(aliases[old]) ? [...new Set([...hidden, old])] : hidden,
  }));
}

/** An item's earlier names, and then its own. */
export const namesOf = (item, aliases) => [
  ...Object.keys(aliases).filter((old) => aliases[old] === item),
  item,
];

export const hide = (board, item, wanted) =>
  patchEveryView(board, ({ aliases, hidden }) => {
    const others = hidden.filter((name) => !namesOf(item, aliases).includes(name));
    return { hidden: wanted ? [...new Set([...hidden, item])] : others };
  });

/** A `rating` of null lifts the anchor. */
export const setAnchor = (board, view, item, rating) =>
  patch(viewPath(board, view), ({ anchor }) => ({
    anchor: Object.fromEntries([
      ...without(anchor, item),
      ...(rating === null ? [] : [[item, rating]]),
    ]),
  }));
