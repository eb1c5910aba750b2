/** Absent is thrown for what is not there to be shown. It is no failure, and a pane shows it as an empty state. */
export class Absent extends Error {
  /**
   * @param {string} title
   * @param {string} remedy
   */
  constructor(title, remedy) {
    super(remedy);
    this.title = title;
  }
}
