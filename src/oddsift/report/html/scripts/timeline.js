// The order of a monitor's periods, which arrive most important first.
const byStrength = [...document.querySelectorAll("#periods details")];
const placeInTime = (period) => Number(period.id.replace("period-", ""));
const byTime = [...byStrength].sort((one, other) => placeInTime(other) - placeInTime(one));

if (byStrength.length) {
  byStrength[0].open = true;
  find("#order").onchange = ({ target }) =>
    find("#periods .panel").append(...(target.value === "time" ? byTime : byStrength));
}
