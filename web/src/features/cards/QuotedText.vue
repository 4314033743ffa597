<template>
  <blockquote dir="auto"><slot /></blockquote>
</template>

<style scoped>
blockquote {
  margin: 0;
  padding-inline-start: 12px;
  border-inline-start: 3px solid var(--mark);
  font: 1rem / 1.6 var(--font-serif);
  white-space: pre-line;
}
</style>
