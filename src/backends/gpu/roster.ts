// A set whose members know their place in it. A call adds and removes hundreds, and a `Set` would hash each.

export interface Member {
  place: number;
}

export class Roster<T extends Member> {
  readonly members: T[] = [];

  add(member: T): T {
    member.place = this.members.push(member) - 1;
    return member;
  }

  remove(member: T): void {
    const last = this.members.pop();
    if (last && last !== member) {
      last.place = member.place;
      this.members[last.place] = last;
    }
  }
}
