// Shows the episode that the address names, and adds the keys: arrows
// within a grid, and n and p for the next and previous episode.
/* global addEventListener, document, Element, history, HTMLScriptElement, location, matchMedia */

const sideBySide = matchMedia("(min-width: 70rem)");

/** A large run's episodes are text until they are first shown.
 * @param {string} hash */
function episodeAt(hash) {
  const found = /^#episode-\d+$/.test(hash) ? document.getElementById(hash.slice(1)) : null;
  if (!(found instanceof HTMLScriptElement)) return found;
  const article = document.createElement("article");
  Object.assign(article, { id: found.id, tabIndex: -1, innerHTML: found.text });
  found.replaceWith(article);
  return article;
}

/** Scrolls the viewer, and not the page, so that the step at which the fault strikes is in view.
 * @param {Element} episode */
function showFault(episode) {
  const viewer = episode.parentElement;
  viewer?.scrollTo(0, 0);
  const step = episode.querySelector(".decision, .broken")?.closest("li");
  if (!viewer || !step) return;
  const below = step.getBoundingClientRect().top - viewer.getBoundingClientRect().top;
  if (below > viewer.clientHeight * 0.6) viewer.scrollTo(0, below - viewer.clientHeight / 3);
}

/** @param {string} hash @param {boolean} chosen by the reader, so its cell should be in view too */
function show(hash, chosen = true) {
  const episode = episodeAt(hash);
  if (!episode) return null;
  document.querySelector("article.open")?.classList.remove("open");
  document.querySelector(".cell[aria-current]")?.removeAttribute("aria-current");
  episode.classList.add("open");
  const cell = document.querySelector(`.cell[href="${hash}"]`);
  cell?.setAttribute("aria-current", "true");
  if (chosen) cell?.closest("details")?.setAttribute("open", "");
  if (chosen && sideBySide.matches) cell?.scrollIntoView({ block: "nearest" });
  showFault(episode);
  return episode;
}

/** @param {Element} cell @param {number} down @param {number} right */
function neighbour(cell, down, right) {
  const rows = cell.closest("table")?.rows;
  let row = cell.closest("tr")?.rowIndex ?? 0;
  let column = cell.closest("td")?.cellIndex ?? 0;
  for (let next; (next = rows?.[(row += down)]?.cells[(column += right)]); ) {
    const link = next.querySelector("a");
    if (link) return link;
  }
  return null;
}

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
/** @type {Record<string, string>} */
const STEPS = { n: "next", p: "prev" };

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  // After a link or `n` the focus is on the episode, and the arrows go on from its cell.
  const inEpisode = sideBySide.matches && document.activeElement?.matches("article");
  const cell = inEpisode
    ? document.querySelector(".cell[aria-current]")
    : event.target instanceof Element && event.target.closest("a.cell");
  if (cell && event.key in ARROWS) {
    event.preventDefault();
    const next = neighbour(cell, ...ARROWS[event.key]);
    if (!next) return;
    next.focus();
    show(next.hash);
    history.pushState(null, "", next.hash);
  } else if (event.key in STEPS) {
    document.querySelector("article.open")?.querySelectorAll("a").forEach((link) => {
      if (link.rel === STEPS[event.key]) link.click();
    });
  }
});

addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const episode = show(link.hash);
  if (!episode) return;
  event.preventDefault();
  history.pushState(null, "", link.hash);
  // A click on a cell leaves the focus there, so that the arrows carry on from it.
  if (!sideBySide.matches || !link.matches(".cell") || link.matches(":focus-visible"))
    episode.focus({ preventScroll: true });
  if (!sideBySide.matches) episode.scrollIntoView();
});

const first = `#${document.querySelector("article.open")?.id}`;
const follow = () => show(location.hash) ?? show(first, false);
addEventListener("hashchange", follow);
addEventListener("beforeprint", () =>
  document.querySelectorAll(".overview details, article.open details").forEach((part) => part.setAttribute("open", "")));
document.documentElement.classList.add("scripted");
const opened = follow();
if (location.hash && !sideBySide.matches) opened?.scrollIntoView();
