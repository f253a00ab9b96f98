// Drives the pages that test_pages.py has put in the working folder, in one start of the browser.
import "./report_page.mjs";
import "./explorer_page.mjs";
