<template>
  <p class="brand row"><img src="./logo.svg" alt="" width="26" height="26" />personal-kb</p>
</template>

<style scoped>
.brand {
  gap: 10px;
  font: 600 1.125rem var(--font-serif);
  letter-spacing: -0.01em;
}
</style>
