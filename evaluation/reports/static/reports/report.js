// Result pages: the viewer, the keys and, in a folder on disk, the listing that a server would otherwise do.
(() => {
  const ZOOM_STEP = 1.5;
  const [LEAST_ZOOM, MOST_ZOOM] = [0.25, 200];
  const PAN_PIXELS = 60;
  const DRAG_PIXELS = 4;
  const LABEL_PIXELS = 13;
  const LETTER_EMS = 0.57;
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);

  // One camera for all canvases, so that two methods always show the same place.
  class Camera {
    constructor(canvases) {
      this.canvases = canvases;
      const { width, height } = canvases[0].viewBox.baseVal;
      this.whole = { width, height };
      this.watchers = [];
      this.fit();
      new ResizeObserver(() => this.draw()).observe(canvases[0]);
    }

    // How many of the picture's pixels one pixel of the screen covers.
    unitOn(canvas = this.canvases[0]) {
      const { width, height } = canvas.getBoundingClientRect();
      return Math.max(this.whole.width / width, this.whole.height / height) / this.zoom;
    }

    draw() {
      const [width, height] = [this.whole.width / this.zoom, this.whole.height / this.zoom];
      const fontSize = LABEL_PIXELS * this.unitOn();
      for (const canvas of this.canvases) {
        canvas.setAttribute("viewBox", `${this.x - width / 2} ${this.y - height / 2} ${width} ${height}`);
        canvas.setAttribute("font-size", fontSize);
        canvas.classList.toggle("zoomed", this.unitOn(canvas) < 1);
      }
      if (fontSize !== this.fontSize) for (const watcher of this.watchers) watcher(fontSize);
      this.fontSize = fontSize;
    }

    moveTo(x, y, zoom) {
      Object.assign(this, { x, y, zoom });
      this.draw();
    }

    fit() {
      this.moveTo(this.whole.width / 2, this.whole.height / 2, 1);
    }

    pan(right, down, canvas) {
      const unit = this.unitOn(canvas);
      this.moveTo(this.x + right * unit, this.y + down * unit, this.zoom);
    }

    // The fixed point stays where it is on the screen.
    zoomBy(factor, fixed = this) {
      const zoom = Math.min(Math.max(this.zoom * factor, LEAST_ZOOM), MOST_ZOOM);
      const kept = this.zoom / zoom;
      this.moveTo(fixed.x + (this.x - fixed.x) * kept, fixed.y + (this.y - fixed.y) * kept, zoom);
    }

    frame({ x, y, width, height }) {
      const filling = Math.min(this.whole.width / width, this.whole.height / height);
      this.moveTo(x + width / 2, y + height / 2, Math.min(Math.max(filling / 2.5, 1), MOST_ZOOM));
    }
  }

  function followPointers(canvas, camera, onTap) {
    const pointers = new Map();
    const inPicture = (x, y) => new DOMPoint(x, y).matrixTransform(canvas.getScreenCTM().inverse());
    const gesture = () => {
      const [first, second = first] = pointers.values();
      const spread = Math.hypot(first.x - second.x, first.y - second.y);
      return { x: (first.x + second.x) / 2, y: (first.y + second.y) / 2, spread };
    };
    let pressed, travelled;
    canvas.classList.add("movable");
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const notches = event.deltaY / (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 200 : 6);
      camera.zoomBy(ZOOM_STEP ** -notches, inPicture(event.clientX, event.clientY));
    }, { passive: false });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      [pressed, travelled] = [event.target, 0];
      pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!pointers.has(event.pointerId)) return;
      const before = gesture();
      pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
      const after = gesture();
      travelled += Math.hypot(after.x - before.x, after.y - before.y);
      camera.pan(before.x - after.x, before.y - after.y, canvas);
      if (before.spread && after.spread) camera.zoomBy(after.spread / before.spread, inPicture(after.x, after.y));
    });
    canvas.addEventListener("pointerup", (event) => {
      if (pointers.delete(event.pointerId) && travelled < DRAG_PIXELS) onTap(pressed);
    });
    canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  }

  // A layer that is switched off has an empty box.
  function boxOf(mark) {
    const boxes = all("path", mark).map((path) => path.getBBox());
    return boxes.find((box) => box.width || box.height) ?? boxes[0];
  }

  // Three lists in the same order.
  const partsOf = (viewer) => [".mark", ".mark-label", ".mark-list li"].map((selector) => all(selector, viewer));

  // A shape and its line in the list light up together. A click pins them.
  function linkShapesAndLines(viewer, camera) {
    const [marks, labels, lines] = partsOf(viewer);
    const list = viewer.querySelector(".mark-list");
    const canvas = viewer.querySelector(".canvas");
    let pinned = -1;
    const light = (position) => {
      const partners = marks[position]?.dataset.partners?.split(" ") ?? [];
      for (const element of all(".lit", viewer)) element.classList.remove("lit");
      for (const each of position < 0 ? [] : [position, ...partners]) {
        for (const part of [marks, labels, lines]) part[each].classList.add("lit");
      }
    };
    const positionOf = (target) => Math.max(marks.indexOf(target.closest(".mark")), lines.indexOf(target.closest("li")));
    viewer.addEventListener("pointerover", ({ target }) => light(positionOf(target) < 0 ? pinned : positionOf(target)));
    viewer.addEventListener("pointerleave", () => light(pinned));
    list.addEventListener("click", ({ target }) => {
      const position = positionOf(target);
      if (position < 0) return;
      pinned = position === pinned ? -1 : position;
      light(pinned);
      if (pinned < 0) camera.fit();
      else camera.frame(boxOf(marks[pinned]));
    });
    followPointers(canvas, camera, (target) => {
      pinned = positionOf(target);
      light(pinned);
      if (pinned >= 0) list.scrollTop = lines[pinned].offsetTop - list.clientHeight / 2;
    });
  }

  // Where labels would overlap, the first one shows. Zooming in makes room for the others.
  function thinLabels(viewer, fontSize) {
    if (viewer.matches(".without-labels")) return;
    const spansByLine = new Map();
    for (const label of all(".mark-label:not(.filtered, .look-plain)", viewer)) {
      const [left, level] = ["x", "y"].map((axis) => label.getAttribute(axis) / fontSize);
      const span = { left, right: left + label.textContent.length * LETTER_EMS, level };
      const line = Math.floor(level);
      const near = [line - 1, line, line + 1].flatMap((each) => spansByLine.get(each) ?? []);
      const overlaps = near.some((other) => other.left < span.right && span.left < other.right && Math.abs(other.level - level) < 1);
      label.classList.toggle("squeezed", overlaps);
      if (!overlaps) spansByLine.set(line, [...(spansByLine.get(line) ?? []), span]);
    }
  }

  function applySwitches(viewer, off) {
    for (const layer of ["truth", "detection", "labels"]) viewer.classList.toggle(`without-${layer}`, off.has(layer));
    const [marks, labels, lines] = partsOf(viewer);
    marks.forEach((mark, position) => {
      const layers = ["truth", "detection"].filter((layer) => !off.has(layer) && mark.querySelector(`.${layer}`));
      const isOff = off.has(mark.dataset.look) || off.has(`group ${mark.dataset.group}`) || !layers.length;
      for (const part of [mark, labels[position]]) part.classList.toggle("filtered", isOff);
      lines[position].hidden = isOff;
    });
  }

  // The reader's choices hold from one sample to the next. Another protocol's outcomes mean something else.
  function followSwitches(viewers, camera) {
    const switches = all(".viewer-legend input");
    const key = `rubric-viewer ${one(".viewer-legend")?.dataset.protocol}`;
    const chosen = JSON.parse(sessionStorage.getItem(key) ?? "{}");
    const apply = () => {
      const off = new Set(switches.filter((each) => !each.checked).map((each) => each.value));
      for (const viewer of viewers) {
        applySwitches(viewer, off);
        thinLabels(viewer, camera.fontSize);
      }
    };
    for (const each of switches) {
      each.disabled = false;
      each.checked = chosen[each.value] ?? each.checked;
      each.addEventListener("change", () => {
        chosen[each.value] = each.checked;
        sessionStorage.setItem(key, JSON.stringify(chosen));
        apply();
      });
    }
    apply();
  }

  // Returns what each key does.
  function startViewers(viewers) {
    const camera = new Camera(all(".stage .canvas"));
    const zooms = { in: () => camera.zoomBy(ZOOM_STEP), out: () => camera.zoomBy(1 / ZOOM_STEP), fit: () => camera.fit() };
    for (const viewer of viewers) linkShapesAndLines(viewer, camera);
    for (const canvas of all(".image-viewer .canvas")) followPointers(canvas, camera, () => {});
    for (const button of all("[data-zoom]")) button.addEventListener("click", zooms[button.dataset.zoom]);
    camera.watchers = viewers.map((viewer) => (fontSize) => thinLabels(viewer, fontSize));
    followSwitches(viewers, camera);
    return {
      "+": zooms.in,
      "=": zooms.in,
      "-": zooms.out,
      0: zooms.fit,
      ShiftArrowLeft: () => camera.pan(-PAN_PIXELS, 0),
      ShiftArrowRight: () => camera.pan(PAN_PIXELS, 0),
      ShiftArrowUp: () => camera.pan(0, -PAN_PIXELS),
      ShiftArrowDown: () => camera.pan(0, PAN_PIXELS),
    };
  }

  function startSample() {
    const viewers = all(".viewer");
    const actions = {
      ArrowLeft: () => one(".steps [rel=prev]").click(),
      ArrowRight: () => one(".steps [rel=next]").click(),
      ...(one(".stage") ? startViewers(viewers) : {}),
    };
    for (const element of all(".zoom, .keys")) element.hidden = false;
    document.addEventListener("keydown", (event) => {
      const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
      const action = actions[event.shiftKey && event.key.startsWith("Arrow") ? `Shift${event.key}` : event.key];
      if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
  }

  // Phones show no scroll bar, and a matrix that is cut between two columns looks whole.
  function showThatItScrolls(scroller) {
    const mark = () => {
      const cutOff = scroller.scrollWidth - scroller.clientWidth;
      scroller.previousElementSibling.hidden = cutOff <= 1;
      scroller.classList.toggle("goes-on", cutOff - scroller.scrollLeft > 1);
    };
    scroller.addEventListener("scroll", mark);
    new ResizeObserver(mark).observe(scroller);
  }

  class OfflineListing {
    constructor(data) {
      this.data = data;
      this.query = new URLSearchParams(location.search);
      this.page = Math.floor(Number(this.query.get("page"))) || 1;
      this.query.delete("page");
      const [sort, show, search] = ["sort", "show", "search"].map((name) => this.query.get(name) ?? "");
      const selected = new Set(data.selections[show]?.numbers);
      const fits = (number) => (!show || selected.has(number)) && data.names[number].includes(search.trim().toLowerCase());
      this.numbers = (data.orders[sort] ?? Object.values(data.orders)[0]).filter(fits);
    }

    setSteps(place, total, addressOf, prefix = "") {
      one("#place").textContent = `${prefix}${place.toLocaleString("en")} of ${total.toLocaleString("en")}`;
      for (const [rel, step] of [["prev", place - 1], ["next", place + 1]]) {
        const link = one(`.steps [rel=${rel}]`);
        if (step < 1 || step > total) link.removeAttribute("href");
        else link.href = addressOf(step);
      }
    }

    showSample(number) {
      const place = this.numbers.indexOf(number) + 1;
      this.setSteps(place, this.numbers.length, (step) => `${this.numbers[step - 1]}.html?${this.query}#sample`);
      one("#place").search = `${this.query}&page=${Math.ceil(place / this.data.pageSize)}`;
    }

    showGallery(form, cards) {
      const { pageSize, noun, selections } = this.data;
      const total = this.numbers.length;
      const last = Math.max(Math.ceil(total / pageSize), 1);
      const page = Math.min(Math.max(this.page, 1), last);
      const show = this.query.get("show");
      if (selections[show] && !all("option", form).some((option) => option.value === show)) {
        form.show.add(new Option(selections[show].label, show));
      }
      for (const [name, value] of this.query) if (form.elements[name]) form.elements[name].value = value;
      // The cards were drawn and escaped by the templates.
      one(".gallery").innerHTML = this.numbers.slice((page - 1) * pageSize, page * pageSize).map((number) => cards[number]).join("");
      for (const link of all(".gallery a")) link.search = this.query;
      one("#total").textContent = `${total.toLocaleString("en")} ${noun}${total === 1 ? "" : "s"}`;
      one("#nothing").hidden = total > 0;
      one(".steps").hidden = last === 1;
      this.setSteps(page, last, (step) => `?${this.query}&page=${step}`, "Page ");
    }
  }

  const [sample, form] = [one("#sample"), one(".gallery-tools")];
  const listing = window.listingData && new OfflineListing(window.listingData);
  if (sample) {
    listing?.showSample(Number(sample.dataset.number));
    startSample();
  }
  if (form) listing?.showGallery(form, window.cardsData);
  all(".scroll-hint + .scroller").forEach(showThatItScrolls);
})();
