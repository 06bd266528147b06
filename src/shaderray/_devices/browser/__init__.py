"""The devices of Python in a browser, and the JavaScript engines that they share with exports."""
