// Writes drawings as one SVG file that needs no style sheet, in the colours that are on screen.

import { finishWithin } from "./tween";

const NAMESPACE = "http://www.w3.org/2000/svg";
const MARGIN = 16;
const INHERITED = [
  "fill",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linecap",
  "stroke-linejoin",
  "font-family",
  "font-size",
  "font-style",
  "font-weight",
  "text-anchor",
];
const NOT_INHERITED = { opacity: "1", "text-decoration-line": "none" };
const GEOMETRY = ["transform", "d", "x", "y", "r", "rx", "width", "height"];

/** The whole of each drawing, whatever part the camera shows, from left to right. */
export function standaloneSvg(drawings: SVGGElement[], paper: string): string {
  for (const drawing of drawings) {
    finishWithin(drawing);
  }
  const areas = drawings.map((drawing) => drawing.getBBox());
  const svg = document.createElementNS(NAMESPACE, "svg");
  const background = svg.appendChild(document.createElementNS(NAMESPACE, "rect"));
  let width = 0;
  drawings.forEach((drawing, index) => {
    const area = areas[index] as DOMRect;
    const copy = svg.appendChild(styledCopy(drawing));
    copy.setAttribute("transform", `translate(${width + MARGIN - area.x} ${MARGIN - area.y})`);
    width += Math.ceil(area.width) + 2 * MARGIN;
  });
  const height = Math.ceil(Math.max(...areas.map((area) => area.height))) + 2 * MARGIN;
  assign(svg, { width, height, viewBox: `0 0 ${width} ${height}`, style: "white-space: pre" });
  assign(background, { width, height, fill: portable(paper) });
  return new XMLSerializer().serializeToString(svg);
}

function styledCopy(element: Element, outer?: CSSStyleDeclaration): Element {
  const copy = document.createElementNS(NAMESPACE, element.localName);
  const style = getComputedStyle(element);
  for (const name of GEOMETRY) {
    const value = element.getAttribute(name);
    if (value !== null) copy.setAttribute(name, value);
  }
  const keep = (name: string, unless?: string) => {
    const value = style.getPropertyValue(name);
    if (value !== unless) copy.setAttribute(name.replace("-decoration-line", "-decoration"), portable(value));
  };
  for (const name of INHERITED) keep(name, outer?.getPropertyValue(name));
  for (const [name, usual] of Object.entries(NOT_INHERITED)) keep(name, usual);
  for (const child of element.childNodes) {
    if (!(child instanceof Element)) copy.append(legalInXml(child.textContent ?? ""));
    else if (!child.matches(".leaving, .cursor, .target")) copy.append(styledCopy(child, style));
  }
  return copy;
}

function assign(element: Element, attributes: Record<string, string | number>): void {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
}

/** Browsers give a mixed colour as `color(srgb …)`, which drawing programs do not read. */
function portable(value: string): string {
  const [red, green, blue, alpha] = /^color\(srgb (.*)\)$/.exec(value)?.[1]?.split(/[ /]+/) ?? [];
  if (!blue) return value;
  const channels = [red, green, blue].map((share) => Math.round(255 * Number(share))).join(", ");
  return alpha ? `rgba(${channels}, ${alpha})` : `rgb(${channels})`;
}

function legalInXml(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd");
}
