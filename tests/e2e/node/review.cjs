// Audits a review page with axe-core, picks a substitute by keyboard, and prints what it found as JSON.
const axe = require("axe-core");
const puppeteer = require("puppeteer-core");

(async () => {
  const [page, executablePath] = process.argv.slice(2);
  const browser = await puppeteer.launch({executablePath, args: ["--no-sandbox"]});
  const tab = await browser.newPage();
  await tab.setViewport({width: 360, height: 700});
  await tab.goto(`file://${page}`);
  await tab.evaluate(axe.source);
  const {violations, passes} = await tab.evaluate(() => axe.run());
  const edited = () => tab.$eval("#edited", (area) => area.value);
  const before = await edited();
  for (const key of ["Tab", "Tab", "ArrowDown"]) await tab.keyboard.press(key);
  console.log(JSON.stringify({
    violations: violations.map((rule) => `${rule.id}: ${rule.nodes[0].html}`),
    passes: passes.length,
    before,
    after: await edited(),
    picked: await tab.evaluate(() => document.activeElement.value),
    overflows: await tab.evaluate(() => document.documentElement.scrollWidth > innerWidth),
    images: (await tab.$$("img")).length,
  }));
  await browser.close();
})();
