import { render } from "preact";
import { App } from "./app";
import { keepInTouch } from "./connection";

render(<App />, document.body);
void keepInTouch();
