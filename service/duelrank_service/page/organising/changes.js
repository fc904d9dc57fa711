// What an organiser changes at the service.

import { get, listBoards, route, send } from "../api.js";
import { folded } from "../format.js";
import { votesOn } from "../state.js";
import { randomId } from "../voting/voter.js";

/** The parts of a split view share its options. */
export const viewPath = (board, view) => route([board, "views", view.split(":")[0]]);

export const ownViews = (views) => views.filter((name) => !name.includes(":"));

/** Some routes create a board that is absent. A mistyped address or an old tab must not. */
export const mustExist = (board) => get(route([board]));

/** An address for a new board, made from its title. Throws if it is taken. */
export async function freeName(title) {
  const plain = /^[a-z\d][\w.-]{0,63}$/i.test(title);
  const words = folded(title).match(/[a-z\d]+/g) ?? [];
  // A title in another script leaves too little to tell it from the next.
  if (!words.length || /(?![a-z])\p{L}/u.test(folded(title))) words.push(randomId(6));
  const name = plain ? title : words.join("-").slice(-64).replace(/^-/, "");
  if ((await listBoards()).some((each) => each.name === name))
    throw new Error("A board has this name already. Choose another, or open it and use Set up.");
  votesOn(name).set(null);
  return name;
}

export async function deleteBoard(board) {
  await send("DELETE", route([board]));
  votesOn(board).set(null);
}

/** PATCH replaces each field as a whole, so `change` gets what the service holds just now. */
export const patch = async (path, change) => send("PATCH", path, change(await get(path)));

/** To an organiser, an item has one name and is hidden or not, whatever the view. */
async function patchEveryView(board, change) {
  await mustExist(board);
  const { views } = (await listBoards()).find(({ name }) => name === board);
  for (const view of ownViews(views)) await patch(viewPath(board, view), change);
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

export const forgetAlias = (board, old) =>
  patchEveryView(board, ({ aliases }) => ({ aliases: Object.fromEntries(without(aliases, old)) }));

export const hide = (board, item, wanted) =>
  patchEveryView(board, ({ hidden }) => ({
    hidden: [...hidden.filter((name) => name !== item), ...(wanted ? [item] : [])],
  }));

/** A `rating` of null lifts the anchor. */
export const setAnchor = (board, view, item, rating) =>
  patch(viewPath(board, view), ({ anchor }) => ({
    anchor: Object.fromEntries([
      ...without(anchor, item),
      ...(rating === null ? [] : [[item, rating]]),
    ]),
  }));
