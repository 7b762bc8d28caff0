// Shows the reasons that match the filters, and whatever holds one of them.
const filters = document.getElementById('filters');

function applyFilters() {
  const chosen = new FormData(filters);
  const [levels, wanted] = [chosen.getAll('level'), chosen.get('transform')];
  for (const reason of document.querySelectorAll('[data-level]')) {
    const { level, transform } = reason.dataset;
    reason.hidden = !levels.includes(level) || (wanted !== '' && wanted !== transform);
  }
  const shown = '[data-level]:not([hidden])';
  for (const holder of document.querySelectorAll('.filtered')) holder.hidden = !holder.querySelector(shown);
  document.getElementById('nothing').hidden = Boolean(document.querySelector(shown));
}

if (filters) {
  filters.addEventListener('change', applyFilters);
  // A browser restores the form when it comes back to the page.
  window.addEventListener('pageshow', applyFilters);
}
