// Opens every section of the report, and returns the faults that a reader would meet.
() => {
  const selectAll = (selector, parent = document) => [...parent.querySelectorAll(selector)];
  const getBox = element => element.getBoundingClientRect();
  const faults = [];
  const check = (isValid, message) => isValid || faults.push(message);
  selectAll("main details").forEach(details => details.open = true);

  check(document.documentElement.scrollWidth <= innerWidth, "the page scrolls sideways");
  check(!document.querySelector("script, b, i"), "a label became markup");
  scrollTo(0, document.documentElement.scrollHeight);
  check(Math.abs(getBox(document.querySelector("nav")).top) < 1, "the contents scrolled away");
  for (const table of selectAll(".table")) {
    table.scrollLeft = table.scrollWidth;
    const rowName = table.querySelector("tbody th");
    const isInView = Math.abs(getBox(rowName).left - getBox(table).left) < 1;
    const leavesRoom = !table.scrollLeft || getBox(rowName).width < 0.6 * getBox(table).width;
    check(isInView && leavesRoom, `a table hides its row names or its cells: ${rowName.textContent}`);
  }

  // WCAG contrast. A canvas resolves any colour syntax, and blends translucent layers.
  const context = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const luminances = new Map();
  const getLuminance = (...layers) => {
    if (!luminances.has(`${layers}`)) {
      for (const color of layers) {
        context.fillStyle = color;
        context.fillRect(0, 0, 1, 1);
      }
      const [red, green, blue] = [...context.getImageData(0, 0, 1, 1).data].map(
        value => ((value / 255 + 0.055) / 1.055) ** 2.4);
      luminances.set(`${layers}`, 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05);
    }
    return luminances.get(`${layers}`);
  };
  const pageColor = getComputedStyle(document.body).backgroundColor;
  const checkText = (element, size, color, background) => {
    const ratio = getLuminance(color) / getLuminance(pageColor, background);
    check(Math.max(ratio, 1 / ratio) >= 4.5, `low contrast: ${element.textContent}`);
    check(size >= 10, `${size} px: ${element.textContent}`);
  };
  for (const element of selectAll("p, li, a, code, th, td:not(:empty)")) {
    const style = getComputedStyle(element);
    checkText(element, parseFloat(style.fontSize), style.color, style.backgroundColor);
  }

  // A text's box is taller than its letters, so boxes may overlap a little.
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 3
                         && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  for (const svg of selectAll("figure > svg")) {
    const frame = getBox(svg), texts = selectAll("text", svg), boxes = texts.map(getBox);
    const scale = frame.width / svg.viewBox.baseVal.width;
    const background = getComputedStyle(svg.querySelector("g path")).fill;
    check(getLuminance(background) == getLuminance(pageColor), "a figure ignores the theme");
    texts.forEach((text, index) => {
      const style = getComputedStyle(text), box = boxes[index];
      checkText(text, scale * parseFloat(style.fontSize), style.fill, background);
      const isInside = box.left >= frame.left - 1 && box.right <= frame.right + 1
                    && box.top >= frame.top - 1 && box.bottom <= frame.bottom + 1;
      check(isInside, `cut off: ${text.textContent}`);
      check(boxes.every(other => other == box || !overlap(box, other)), `covered: ${text.textContent}`);
    });
  }
  return {faults, isDark: getLuminance(pageColor) < 0.5, figureCount: selectAll("figure").length};
}
