// Animates an episode on a canvas: the recorded car in the upper lane, the agent in the lower one.
// page.html defines LIGHT_COLOURS, LIGHT_NAMES, CONTEXT_COLOURS and DEFAULT_RULE_COLOUR.
const STEP_MS = 100;
const STEP_S = STEP_MS / 1000;
const KMH_PER_MPS = 3.6;
const CAR_LENGTH_M = 4.5;
const PERSON_COLOUR = "#222222";
const AGENT_COLOUR = "#0072b2";
const NEUTRAL_COLOUR = "#aab1b9";
const ROAD_COLOUR = "#e6e9ec";
const TEXT_COLOUR = "#1c1f23";
const PERSON_TOP_PX = 49;
const AGENT_TOP_PX = 83;
const LANDMARK_LABELS = { turn_distance_m: "turn", stop_distance_m: "stop sign" };

// Return the position (m) at each step, by trapezoidal integration of speedsKmh.
function integratePositions(speedsKmh) {
  const positionsM = [0];
  for (let step = 1; step < speedsKmh.length; step++) {
    const meanSpeedMps = (speedsKmh[step] + speedsKmh[step - 1]) / 2 / KMH_PER_MPS;
    positionsM.push(positionsM[step - 1] + meanSpeedMps * STEP_S);
  }
  return positionsM;
}

// Return the landmark's last recorded position (m), or null if distancesM has none up to step.
// It stays visible after the recorded driver has passed it, because the agent may be behind.
function findLandmarkPosition(distancesM, positionsM, step) {
  const lastStep = distancesM.slice(0, step + 1).findLastIndex(distanceM => distanceM !== null);
  return lastStep < 0 ? null : positionsM[lastStep] + distancesM[lastStep];
}

// Clear canvas, match its resolution to the display, and return its context in CSS pixels.
function resetCanvas(canvas) {
  const pixelRatio = window.devicePixelRatio;
  const { clientWidth, clientHeight } = canvas;
  canvas.width = clientWidth * pixelRatio;
  canvas.height = clientHeight * pixelRatio;
  const context = canvas.getContext("2d");
  context.scale(pixelRatio, pixelRatio);
  context.font = "13px system-ui, sans-serif";
  return context;
}

function drawFrame(canvas, episode, step) {
  const widthPx = canvas.clientWidth;
  const context = resetCanvas(canvas);
  const positionsM = integratePositions(episode.speed_kmh);
  const agentPositionsM = positionsM.map((positionM, index) => positionM - episode.lag_m[index]);
  const roadLengthM = Math.max(positionsM.at(-1) + 20, Math.max(...agentPositionsM) + 5, 60);

  const toPixels = positionM => 30 + (positionM / roadLengthM) * (widthPx - 40);
  const drawRectangle = (colour, left, top, width, height) => {
    context.fillStyle = colour;
    context.fillRect(left, top, width, height);
  };
  const drawText = (text, left, baseline) => {
    const maxLeft = widthPx - context.measureText(text).width - 4;
    context.fillStyle = TEXT_COLOUR;
    context.fillText(text, Math.max(4, Math.min(left, maxLeft)), baseline);
  };

  drawRectangle(ROAD_COLOUR, 0, 42, widthPx, 30);
  drawRectangle(ROAD_COLOUR, 0, 76, widthPx, 30);
  for (const [column, label] of Object.entries(LANDMARK_LABELS)) {
    const landmarkM = findLandmarkPosition(episode[column], positionsM, step);
    if (landmarkM === null) continue;
    drawRectangle(NEUTRAL_COLOUR, toPixels(landmarkM) - 4, 42, 8, 64);
    drawText(label, toPixels(landmarkM) - 12, 120);
  }

  const stopLineM = findLandmarkPosition(episode.light_distance_m, positionsM, step);
  if (stopLineM !== null) {
    const stopLinePx = toPixels(stopLineM);
    const colour = LIGHT_COLOURS[episode.light[step]] ?? NEUTRAL_COLOUR;
    drawRectangle(colour, stopLinePx - 2, 22, 4, 84);
    drawRectangle(colour, stopLinePx - 8, 22, 16, 16);
    drawText(LIGHT_NAMES[episode.light[step]] ?? "no longer recorded", stopLinePx + 12, 35);
  }

  const carLengthPx = Math.max(10, toPixels(CAR_LENGTH_M) - toPixels(0));
  const drawCar = (colour, rearPx, top) => drawRectangle(colour, rearPx, top, carLengthPx, 16);
  if (episode.lead_gap_m[step] !== null) {
    const leadRearPx = toPixels(positionsM[step] + episode.lead_gap_m[step]);
    drawCar(NEUTRAL_COLOUR, leadRearPx, PERSON_TOP_PX);
    drawCar(NEUTRAL_COLOUR, leadRearPx, AGENT_TOP_PX);
  }
  drawCar(PERSON_COLOUR, toPixels(positionsM[step]) - carLengthPx, PERSON_TOP_PX);
  drawCar(AGENT_COLOUR, toPixels(agentPositionsM[step]) - carLengthPx, AGENT_TOP_PX);

  const timeS = episode.start_s + step * STEP_S;
  drawRectangle(PERSON_COLOUR, 4, 5, 12, 10);
  drawText(`person ${episode.speed_kmh[step].toFixed(0)} km/h at ${timeS.toFixed(1)} s`, 22, 15);
  drawRectangle(AGENT_COLOUR, 4, 132, 12, 10);
  drawText(`agent ${episode.agent_speed_kmh[step].toFixed(0)} km/h`, 22, 142);
  drawRectangle(CONTEXT_COLOURS[episode.context[step]] ?? DEFAULT_RULE_COLOUR, 136, 135, 16, 4);
  drawText(episode.context[step].replaceAll("_", " "), 158, 142);
}

function initializePlayer(container) {
  const episodes = JSON.parse(container.querySelector("script").textContent);
  const playButton = container.querySelector("button");
  const episodeSelect = container.querySelector("select");
  const slider = container.querySelector("input");
  const canvas = container.querySelector("canvas");
  const plots = container.parentElement.querySelectorAll("figure");
  let timerId = null;

  function redrawCanvas() {
    const episode = episodes[episodeSelect.selectedIndex];
    plots.forEach((plot, index) => (plot.hidden = index !== episodeSelect.selectedIndex));
    slider.max = episode.speed_kmh.length - 1;
    drawFrame(canvas, episode, Number(slider.value));
  }

  function startPlayback() {
    if (slider.value === slider.max) slider.value = 0;
    timerId = setInterval(advanceStep, STEP_MS);
    playButton.textContent = "Pause";
  }

  function pausePlayback() {
    clearInterval(timerId);
    timerId = null;
    playButton.textContent = "Play";
  }

  function advanceStep() {
    slider.stepUp();
    redrawCanvas();
    if (slider.value === slider.max) pausePlayback();
  }

  playButton.onclick = () => (timerId === null ? startPlayback() : pausePlayback());
  episodeSelect.onchange = () => {
    slider.value = 0;
    redrawCanvas();
  };
  slider.oninput = redrawCanvas;
  window.addEventListener("resize", redrawCanvas);
  // Navigating back may restore the controls' values without firing their events.
  window.addEventListener("pageshow", redrawCanvas);
  redrawCanvas();
}

document.querySelectorAll(".replay").forEach(initializePlayer);
