// style.css shows a hint on each element that has the class "overflowing".
const overflowObserver = new ResizeObserver(entries => {
  for (const { target } of entries) {
    const isOverflowing = target.scrollWidth > target.clientWidth + 1;
    // Changing the height inside this callback would be reported as an observer loop.
    requestAnimationFrame(() => target.classList.toggle("overflowing", isOverflowing));
  }
});
document.querySelectorAll(".scroll, figure.wide").forEach(element => overflowObserver.observe(element));

window.addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
