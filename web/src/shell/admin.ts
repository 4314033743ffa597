import { mountApp } from "./bootstrap";
import AccountsPage from "@/features/admin/AccountsPage.vue";
import AdminApp from "@/features/admin/AdminApp.vue";
import LoginsPage from "@/features/admin/LoginsPage.vue";
import OperationsPage from "@/features/admin/OperationsPage.vue";
import OverviewPage from "@/features/admin/OverviewPage.vue";
import { dictionariesRoute } from "@/features/study/admin";

mountApp(AdminApp, [
  { path: "/", redirect: "/overview" },
  { path: "/overview", component: OverviewPage },
  { path: "/accounts", component: AccountsPage },
  { path: "/logins", component: LoginsPage },
  { path: "/operations", component: OperationsPage },
  dictionariesRoute,
]);
