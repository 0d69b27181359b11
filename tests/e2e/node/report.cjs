// Opens a page on a phone, on a wide screen and in print, uses its controls, and prints what it found as JSON.
// With a third argument, it saves screenshots under that prefix.
const {execFileSync} = require("node:child_process");
const axe = require("axe-core");
const puppeteer = require("puppeteer-core");

// The printed width is that of A4 less its margins.
const VIEWS = {phone: [320, 740, "screen"], tablet: [980, 800, "screen"], wide: [1366, 768, "screen"], print: [700, 1000, "print"]};

// What reaches past the page, past its own cell, or past its figure.
function cutContent() {
  const page = document.documentElement;
  const cut = page.scrollWidth > page.clientWidth ? ["the page"] : [];
  for (const node of document.querySelectorAll("main *:not(svg *)")) {
    const isCut = node.getBoundingClientRect().right > page.clientWidth + 1 || node.scrollWidth > node.clientWidth + 1;
    if (isCut && node.checkVisibility({opacityProperty: true}) && node.clientWidth > 0) cut.push(node.outerHTML.slice(0, 120));
  }
  for (const text of document.querySelectorAll("svg text")) {
    const [own, figure] = [text, text.ownerSVGElement].map((node) => node.getBoundingClientRect());
    const isOutside = own.left < figure.left - 1 || own.right > figure.right + 1 || own.bottom > figure.bottom + 1;
    if (own.width > 0 && (isOutside || Math.min(own.width, own.height) < 4)) cut.push(text.textContent);
  }
  return cut.slice(0, 5);
}

const visibleRows = (list) => Array.from(list.children).filter((row) => row.checkVisibility()).map((row) => row.innerText);

// Points at the start of each row's name, and counts the rows for which another is read out.
function misreadRows(plot) {
  const names = Array.from(plot.querySelectorAll("text")).filter((text) => text.getAttribute("text-anchor") === "start");
  return names.filter((name) => {
    const {x, y, height} = name.getBoundingClientRect();
    plot.dispatchEvent(new PointerEvent("pointermove", {clientX: x + 2, clientY: y + height / 2}));
    return !plot.nextElementSibling.textContent.includes(name.textContent.trim().split("…").at(-1));
  }).length + (names.length === 0);
}

async function useControls(tab) {
  const used = {};
  const list = await tab.$("table.sortable tbody, .items");
  if (list) {
    const rows = () => list.evaluate(visibleRows);
    used.folded = (await rows()).length;
    const last = await list.evaluate((own) => own.lastElementChild.querySelector("th, strong").textContent);
    await tab.type(".controls input", last.toUpperCase());
    used.filtered = (await rows()).map((row) => row.toLowerCase().includes(last.toLowerCase()));
    await tab.$eval(".controls input", (input) => input.select());
    await tab.keyboard.press("Backspace");
  }
  const header = await tab.$("table.sortable th:nth-child(3) button");
  if (header) {
    await header.click();
    await header.click();
    used.sorted = await tab.$eval("table.sortable tbody", (own) => Array.from(own.rows, (row) => parseFloat(row.cells[2].textContent)));
  }
  const plot = await tab.$(".plot[tabindex]");
  if (plot) {
    const readout = () => plot.evaluate((own) => own.nextElementSibling.textContent);
    await plot.focus();
    used.focused = await readout();
    await tab.keyboard.press("ArrowRight");
    used.stepped = await readout();
    await (await plot.$(".point")).hover();
    used.hovered = await readout();
  }
  const rows = await tab.$(".plot[data-row-height]");
  if (rows) used.misread = await rows.evaluate(misreadRows);
  if (list) {
    await tab.type(".controls input", "no row has this");
    await tab.goto("about:blank");
    await tab.goBack();
    used.filterAgrees = await tab.waitForFunction(() => {
      const isFiltered = document.querySelector(".controls .count").textContent.startsWith("0 of");
      return isFiltered === (document.querySelector(".controls input").value !== "");
    }).then(() => true);
  }
  return used;
}

(async () => {
  const [page, executablePath, screenshots] = process.argv.slice(2);
  const args = ["--disable-background-networking", ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];
  const browser = await puppeteer.launch({executablePath, args, protocolTimeout: 900_000});
  const tab = await browser.newPage();
  const faults = [];
  tab.on("pageerror", (error) => faults.push(error.message));
  tab.on("console", (message) => faults.push(message.text()));
  tab.on("request", (request) => request.url().endsWith(page) || request.url() === "about:blank" || faults.push(`it asks for ${request.url()}`));
  await tab.goto(`file://${page}`);
  await tab.evaluate(axe.source);
  const found = {faults};
  for (const [view, [width, height, media]] of Object.entries(VIEWS)) {
    await tab.setViewport({width, height});
    await tab.emulateMediaType(media);
    const {violations} = await tab.evaluate(() => axe.run({resultTypes: ["violations"]}));
    faults.push(...violations.map((rule) => `${view}: ${rule.id}: ${rule.nodes[0].html.slice(0, 200)}`));
    faults.push(...(await tab.evaluate(cutContent)).map((what) => `${view}: cut: ${what}`));
    if (view === "wide") found.firstScreen = await tab.evaluate(() => document.querySelector(".answers")?.getBoundingClientRect().bottom <= innerHeight);
    if (view === "tablet") found.stacked = await tab.$$eval("table", (all) => all.filter((table) => getComputedStyle(table).display === "block").length);
    if (screenshots && media === "screen") await tab.screenshot({path: `${screenshots}-${view}.png`, fullPage: true});
  }
  Object.assign(found, await tab.evaluate(() => ({
    unprinted: Array.from(document.querySelectorAll("tr, li, figure")).filter((node) => !node.checkVisibility()).length,
    deadLinks: Array.from(document.querySelectorAll("a[href^='#']")).filter((link) => !document.getElementById(link.hash.slice(1))).length,
    foreign: document.querySelectorAll("img, link, [src], main script").length,
    figures: document.querySelectorAll("svg").length,
    text: document.body.innerText,
  })));
  const pdf = `${screenshots ?? "page"}.pdf`;
  await tab.pdf({path: pdf, format: "A4", margin: {top: "12mm", bottom: "12mm", left: "12mm", right: "12mm"}, timeout: 0});
  found.printed = execFileSync("pdftotext", [pdf, "-"], {encoding: "utf8", maxBuffer: 1 << 28});
  await tab.emulateMediaType("screen");
  await tab.setViewport({width: 1366, height: 768});
  console.log(JSON.stringify({...found, ...(await useControls(tab))}));
  await browser.close();
})();
