// Opens the folded part of a review that a link points to, and takes the phone's shortcut away once it is not needed.
"use strict";
{
  function unfold(hash) {
    const target = document.getElementById(decodeURIComponent(hash.slice(1)));
    for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }

  document.addEventListener("click", ({ target }) => {
    const link = target.closest("a[href^='#']");
    if (link) unfold(link.hash);
  });
  unfold(location.hash);

  const decisionInView = ([{ isIntersecting }]) => document.body.classList.toggle("deciding", isIntersecting);
  new IntersectionObserver(decisionInView, { rootMargin: "0px 0px -80px" }).observe(document.getElementById("decision"));
}
